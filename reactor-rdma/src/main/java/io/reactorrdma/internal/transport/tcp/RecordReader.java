package io.reactorrdma.internal.transport.tcp;

import io.reactorrdma.internal.memory.MemoryBudget;
import io.reactorrdma.internal.transport.PartialInput;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.ScatteringByteChannel;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** Splits what a socket brings into records. A long payload goes from the socket straight to where it belongs. */
final class RecordReader {
    /** A payload up to this long is waited for with its header, so that a short write lands all at once. */
    private static final int SHORT = 64;

    /** After a payload this long another is likely, and so little is read ahead of knowing where it goes. */
    private static final int LONG = 32 << 10;

    private static final int LOOK_AHEAD = 1 << 10;
    private static final byte[] NONE = {};

    /** Takes records. An exception ends the connection. */
    interface Sink {
        /** Returns whether it takes more. */
        boolean isOpen();

        /**
         * Checks a header, and returns the memory that is to take exactly the payload; or null to be lent it whole, if
         * it is no longer than a packet.
         */
        ByteBuffer @Nullable [] onHeader(RecordHeader header);

        /** The payload is in that memory. */
        void onPlaced(RecordHeader header);

        /** The payload is at {@code index}, during the call. */
        void onWhole(RecordHeader header, ByteBuffer bytes, int index);
    }

    private final SocketBuffers buffers;
    private final Sink sink;
    private final RecordHeader header = new RecordHeader();
    private MemoryBudget.@Nullable Account account;
    private boolean awaitsPreamble;
    private boolean expectsLong;

    /** The start of a header. */
    private byte[] leftOver = NONE;

    /** Where the rest of a payload goes, with a last place for what follows it. */
    private ByteBuffer @Nullable [] targets;

    private long missing;

    /** The one target of a payload that is wanted whole. */
    private @Nullable ByteBuffer whole;

    RecordReader(SocketBuffers buffers, Sink sink, boolean awaitsPreamble) {
        this.buffers = buffers;
        this.sink = sink;
        this.awaitsPreamble = awaitsPreamble;
    }

    /** Sets what is charged for a long payload that is wanted whole, when no buffer is free. */
    void setAccount(MemoryBudget.Account value) {
        account = value;
    }

    boolean isBetweenRecords() {
        return targets == null && leftOver.length == 0;
    }

    /** Reads once, and returns how many bytes that brought; -1 at the end. */
    long read(ScatteringByteChannel socket) throws IOException {
        ByteBuffer input = buffers.input().clear();
        if (leftOver.length > 0) {
            input.put(leftOver);
        }
        if (expectsLong) {
            input.limit(LOOK_AHEAD);
        }
        long count;
        if (targets == null) {
            count = socket.read(input);
        } else {
            targets[targets.length - 1] = input;
            count = socket.read(targets);
        }
        if (count <= 0) {
            return count;
        }
        expectsLong &= input.hasRemaining();
        int end = input.position();
        if (targets != null) {
            missing -= count - end;
            if (missing == 0) {
                endPayload();
            }
        }
        int parsed = parse(input.clear(), end);
        leftOver = parsed == end || !sink.isOpen() ? NONE : new byte[end - parsed];
        input.get(parsed, leftOver);
        return count;
    }

    private int parse(ByteBuffer input, int end) {
        int index = 0;
        if (awaitsPreamble) {
            if (end < Long.BYTES) {
                return 0;
            }
            Records.checkPreamble(input.getLong(0));
            awaitsPreamble = false;
            index = Long.BYTES;
        }
        while (end - index >= Records.HEADER && sink.isOpen()) {
            header.read(input, index);
            int size = Records.sizeOf(header.type);
            if (end - index < size + (header.length <= SHORT ? header.length : 0)) {
                break;
            }
            if (size == Records.RMA_HEADER) {
                header.readTarget(input, index);
            }
            index += size;
            int here = Math.min(header.length, end - index);
            ByteBuffer[] places = sink.onHeader(header);
            if (places == null && here == header.length) {
                sink.onWhole(header, input, index);
            } else {
                expectsLong |= places != null && header.length >= LONG;
                beginPayload(places == null ? holdWhole() : places, input, index, here);
            }
            index += here;
        }
        return index;
    }

    private ByteBuffer[] holdWhole() {
        ByteBuffer large = header.length > PartialInput.SHORT ? buffers.tryLarge() : null;
        whole = large != null ? large.limit(header.length) : PartialInput.allocate(account, header.length);
        return new ByteBuffer[] {whole};
    }

    private void beginPayload(ByteBuffer[] places, ByteBuffer input, int index, int here) {
        int done = 0;
        for (ByteBuffer place : places) {
            int part = Math.min(place.remaining(), here - done);
            place.put(place.position(), input, index + done, part).position(place.position() + part);
            done += part;
        }
        missing = (long) header.length - here;
        if (missing == 0) {
            endPayload();
        } else {
            targets = Arrays.copyOf(places, places.length + 1);
        }
    }

    private void endPayload() {
        targets = null;
        ByteBuffer held = whole;
        if (held == null) {
            sink.onPlaced(header);
            return;
        }
        sink.onWhole(header, held, 0);
        if (!held.isDirect()) {
            PartialInput.release(account, held);
        }
        close();
    }

    /** Lets go of all memory. */
    void close() {
        targets = null;
        ByteBuffer held = whole;
        whole = null;
        if (held != null) {
            buffers.release(held);
        }
    }
}
