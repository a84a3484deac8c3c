package io.reactorrdma.internal.transport.tcp;

import io.reactorrdma.internal.transport.ChannelContext;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.GatheringByteChannel;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Writes records to a socket. Acknowledgements and credits are only counted, until they can go ahead of a record. */
final class RecordWriter {
    /** Up to so many of our buffers may wait when one-sided work adds to them; packets may add one more. */
    private static final int MAX_HELD = 2;

    private final SocketOutput output;
    private final ChannelContext context;
    private final Consumer<IOException> onFailure;
    private final Consumer<Boolean> onBlocked;
    private @Nullable GatheringByteChannel socket;
    private boolean blocked;
    private long acksOwed;
    private int creditsOwed;
    private boolean owesSignOfLife;

    /** {@code onBlocked} is told whether it waits for {@link #onWritable}. */
    RecordWriter(
            ChannelContext context,
            SocketBuffers buffers,
            Consumer<Boolean> onBlocked,
            Consumer<IOException> onFailure) {
        output = new SocketOutput(buffers);
        this.context = context;
        this.onBlocked = onBlocked;
        this.onFailure = onFailure;
    }

    SocketOutput output() {
        return output;
    }

    /** Sends the preamble, and the record that connects, accepts or rejects. */
    void open(GatheringByteChannel connected, int type, byte[] privateData) {
        int index = output.claim(Long.BYTES + Records.HEADER + privateData.length);
        ByteBuffer bytes = output.tail().putLong(index, Records.PREAMBLE);
        Records.putHeader(bytes, index + Long.BYTES, type, 0, privateData.length, 0);
        bytes.put(index + Long.BYTES + Records.HEADER, privateData);
        socket = connected;
        write();
    }

    boolean hasRoomToCopy() {
        return output.held() < MAX_HELD;
    }

    boolean hasRoomForPacket() {
        return output.held() <= MAX_HELD;
    }

    void oweAck() {
        acksOwed++;
    }

    void oweCredits(int count) {
        creditsOwed += count;
    }

    void oweSignOfLife() {
        owesSignOfLife = true;
    }

    /** Begins a record. Its payload, of {@code length} bytes, is the next that is added to the output. */
    void begin(int type, int flags, int length, int value) {
        repay();
        header(type, flags, length, value);
    }

    /** The same for a write or a read. */
    void begin(int type, int flags, int length, int value, long address, long key) {
        repay();
        int index = header(type, flags, length, value);
        output.tail().putLong(index + Records.HEADER, address).putLong(index + Records.HEADER + Long.BYTES, key);
    }

    private int header(int type, int flags, int length, int value) {
        int index = output.claim(Records.sizeOf(type));
        Records.putHeader(output.tail(), index, type, flags, length, value);
        return index;
    }

    /** Adds what is owed, so that the peer's work completes before it sees what we did next. */
    void repay() {
        if (acksOwed > 0 || owesSignOfLife) {
            header(Records.ACK, 0, 0, (int) acksOwed);
            acksOwed = 0;
            owesSignOfLife = false;
        }
        if (creditsOwed > 0) {
            header(Records.CREDIT, 0, 0, creditsOwed);
            creditsOwed = 0;
        }
    }

    /** Writes what the socket takes now. */
    void flush() {
        if (socket != null && hasRoomForPacket()) {
            repay();
        }
        if (!blocked && !output.isEmpty()) {
            write();
        }
    }

    /** Tells the peer that its oldest work request is refused. The connection is about to end. */
    void refuse() {
        begin(Records.NAK, 0, 0, 0);
        flush();
    }

    void onWritable() {
        write();
    }

    private void write() {
        if (socket == null) {
            return;
        }
        try {
            boolean hadRoom = hasRoomToCopy();
            int held = output.held();
            boolean full = !output.flush(socket);
            if (blocked || (!hadRoom && output.held() < held)) {
                context.scheduleProgress();
            }
            if (full != blocked) {
                blocked = full;
                onBlocked.accept(full);
            }
        } catch (IOException e) {
            stop();
            onFailure.accept(e);
        } catch (OutOfMemoryError e) {
            // The JDK copies a buffer that is on the heap to direct memory.
            stop();
            onFailure.accept(new IOException(e.getMessage(), e));
        }
    }

    /** Sends nothing more, and lets go of all memory. */
    void stop() {
        socket = null;
        output.discard();
    }
}
