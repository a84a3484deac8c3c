package io.reactorrdma.internal.protocol.codec;

import static io.reactorrdma.internal.transport.Violations.require;
import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.reactorrdma.internal.transport.ChannelContext;
import io.reactorrdma.internal.transport.MessageChannel;
import java.nio.ByteBuffer;

/** The frames that are not messages, in order, until a packet takes them. They go ahead of any message. */
public final class ControlQueue {
    private static final int FIRST_CAPACITY = 64;
    private static final String NOT_TAKEN = "it asks for answers and does not take them";

    /** Far more than the limits on grants and on requests in flight add up to. */
    private static final int MAX_BYTES = 16 << 20;

    /** More than a peer that waits for our answers can have outstanding. */
    private static final int MAX_ANSWERS = 2 * RmaFrames.MAX_IN_FLIGHT;

    private final ChannelContext context;
    private final MessageChannel channel;
    private ByteBuffer bytes = allocate(FIRST_CAPACITY);
    private int head;
    private int tail;
    private int answers;

    /** The bytes that must yet go before the answer that began the count has. */
    private int beforeCount;

    /** What is left of a frame that is going in parts. */
    private int partsLeft;

    public ControlQueue(ChannelContext context, MessageChannel channel) {
        this.context = context;
        this.channel = channel;
    }

    private static ByteBuffer allocate(int capacity) {
        return ByteBuffer.allocate(capacity).order(LITTLE_ENDIAN);
    }

    /** Adds a frame, and returns the index of its body in {@link #bytes()}, for the caller to fill in. */
    public int add(int type, int length) {
        int size = Frames.HEADER + length;
        if (size > bytes.capacity() - tail) {
            makeRoom(size);
        }
        bytes.putInt(tail, Frames.header(type, length));
        tail += size;
        context.scheduleProgress();
        return tail - length;
    }

    public void add(int type, byte[] body) {
        int index = add(type, body.length);
        bytes.put(index, body);
    }

    public void addAnswer(int type, byte[] body) {
        countAnswer();
        add(type, body);
    }

    /** Throws if so many answers to requests wait that the peer cannot be taking them. */
    public void countAnswer() {
        if (answers++ == MAX_ANSWERS) {
            require(beforeCount == 0, NOT_TAKEN);
            answers = 0;
            beforeCount = tail - head;
        }
    }

    public void addLong(int type, long body) {
        int index = add(type, Long.BYTES);
        bytes.putLong(index, body);
    }

    /** Returns the queue's buffer, which {@link #add} may replace. */
    public ByteBuffer bytes() {
        return bytes;
    }

    private void makeRoom(int size) {
        int used = tail - head;
        require(used + size <= MAX_BYTES, NOT_TAKEN);
        ByteBuffer target = 2 * (used + size) > bytes.capacity() ? allocate(2 * (used + size)) : bytes;
        bytes = target.put(0, bytes, head, used);
        head = 0;
        tail = used;
    }

    public boolean isEmpty() {
        return head == tail;
    }

    /** Moves frames into packets, and returns whether none is left. */
    public boolean drain() {
        return isEmpty() || moveAll();
    }

    private boolean moveAll() {
        while (head != tail) {
            int size = partsLeft > 0 ? partsLeft : Frames.HEADER + Frames.length(bytes.getInt(head));
            int room = channel.room(partsLeft > 0 ? Frames.HEADER + size : size);
            if (room == 0) {
                return false;
            }
            int moved = size;
            int index;
            if (partsLeft == 0 && size <= room) {
                index = channel.claim(size);
            } else {
                moved = Math.min(size, room - Frames.HEADER);
                partsLeft = size - moved;
                index = Frames.claim(channel, partsLeft == 0 ? Frames.LAST_PART : Frames.PART, moved);
            }
            channel.bytes().put(index, bytes, head, moved);
            head += moved;
            beforeCount = Math.max(0, beforeCount - moved);
        }
        head = 0;
        tail = 0;
        return true;
    }
}
