package io.reactorrdma.internal.transport.tcp;

import static io.reactorrdma.internal.transport.Violations.require;
import static java.util.Objects.requireNonNull;

import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.transport.Operation;
import io.reactorrdma.internal.transport.RmaOp;
import io.reactorrdma.internal.transport.WorkRequest;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/** The sends, writes and reads that are in flight on a socket. The peer answers them in order. */
public final class TcpSendQueue {
    private static final int LONGEST_COPIED = 4 << 10;
    private static final int MIN_STAGED = 256;

    private final RecordWriter writer;
    private final SocketOutput output;
    private final int depth;
    private final ArrayDeque<TcpWork> inFlight = new ArrayDeque<>(0);
    private int reads;
    private long credits;

    TcpSendQueue(RecordWriter writer, int depth) {
        this.writer = writer;
        this.depth = depth;
        output = writer.output();
    }

    public int size() {
        return inFlight.size();
    }

    public boolean hasRoom() {
        return inFlight.size() < depth && reads < Records.MAX_READS;
    }

    /** Returns whether the peer has a receive for a send, or for a write with immediate. */
    public boolean hasCredit() {
        return credits > 0;
    }

    public WorkRequest send(Operation owner, ByteBuffer[] segments, OptionalInt immediate) {
        int length = TcpWork.lengthOf(segments);
        credits--;
        writer.begin(Records.SEND, Records.SIGNALLED | flagOf(immediate), length, immediate.orElse(0));
        return add(new TcpWork(owner, Verb.SEND, length, null), segments);
    }

    public WorkRequest write(Operation owner, ByteBuffer[] segments, OptionalInt immediate, long address, long key) {
        return add(beginWrite(owner, TcpWork.lengthOf(segments), immediate, address, key), segments);
    }

    /** Returns how many bytes {@link #writeStaged} can take now. */
    int roomToStage() {
        if (!writer.hasRoomToCopy()) {
            return 0;
        }
        writer.repay();
        return output.room(Records.RMA_HEADER + MIN_STAGED) - Records.RMA_HEADER;
    }

    /** Writes a copy of part of an operation's bytes. */
    WorkRequest writeStaged(
            Operation owner, RmaOp op, long position, int length, OptionalInt immediate, long address, long key) {
        TcpWork work = beginWrite(owner, length, immediate, address, key);
        int index = output.claim(length);
        op.copyTo(position, output.tail(), index, length);
        return add(work);
    }

    private TcpWork beginWrite(Operation owner, int length, OptionalInt immediate, long address, long key) {
        credits -= immediate.isPresent() ? 1 : 0;
        writer.begin(Records.WRITE, flagOf(immediate), length, immediate.orElse(0), address, key);
        return new TcpWork(owner, immediate.isPresent() ? Verb.WRITE_WITH_IMMEDIATE : Verb.WRITE, length, null);
    }

    public WorkRequest read(Operation owner, ByteBuffer[] targets, long address, long key) {
        return read(new TcpWork(owner, Verb.READ, TcpWork.lengthOf(targets), targets), address, key);
    }

    /** Reads up to a packet's length, for {@link Operation#onData}. */
    WorkRequest readStaged(Operation owner, int length, long address, long key) {
        return read(new TcpWork(owner, Verb.READ, length, null), address, key);
    }

    private WorkRequest read(TcpWork work, long address, long key) {
        reads++;
        writer.begin(Records.READ, 0, 0, work.length(), address, key);
        return add(work);
    }

    private static int flagOf(OptionalInt immediate) {
        return immediate.isPresent() ? Records.IMMEDIATE : 0;
    }

    private TcpWork add(TcpWork work, ByteBuffer... payload) {
        for (ByteBuffer segment : payload) {
            output.gather(segment, writer.hasRoomToCopy() ? LONGEST_COPIED : 0);
        }
        work.end = output.queued();
        inFlight.add(work);
        return work;
    }

    void onCredits(int count) {
        require(count > 0, "its credits are out of range");
        credits += count;
    }

    void onAck(int count) {
        require(count >= 0 && count <= inFlight.size(), "an answer belongs to no request");
        for (int i = 0; i < count; i++) {
            // The memory of what has yet to be sent must not be handed back.
            TcpWork work = inFlight.element();
            require(work.verb() != Verb.READ && work.end <= output.written(), "an answer belongs to no request");
            inFlight.remove().complete();
        }
    }

    /** Returns where the bytes of the oldest read go, or null if it is staged. */
    ByteBuffer @Nullable [] onReadHeader(int length) {
        TcpWork work = inFlight.peek();
        require(work != null && work.verb() == Verb.READ && work.length() == length, "bytes belong to no request");
        return requireNonNull(work).targets;
    }

    void onReadStaged(ByteBuffer bytes, int index) {
        TcpWork work = inFlight.element();
        work.owner.onData(work, 0, bytes, index, work.length());
        onReadPlaced();
    }

    void onReadPlaced() {
        reads--;
        inFlight.remove().complete();
    }

    /** The peer has refused the oldest. */
    void onRefused(RdmaException error) {
        if (!inFlight.isEmpty()) {
            inFlight.element().owner.blame(error);
        }
    }

    void clear() {
        inFlight.clear();
    }
}
