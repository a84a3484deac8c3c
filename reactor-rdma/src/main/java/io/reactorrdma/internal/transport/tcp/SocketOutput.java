package io.reactorrdma.internal.transport.tcp;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.channels.GatheringByteChannel;
import java.util.ArrayDeque;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** The bytes that wait for a socket: short ones copied into buffers of ours, and long ones left where they are. */
final class SocketOutput {
    /** A buffer with up to this much in it is copied behind the others, and not queued. */
    private static final int MERGED = 8 << 10;

    private enum Kind {
        COPIED,
        GATHERED,
        /** To be copied once all that was gathered before it has been written. */
        COPIED_IN_TURN
    }

    private static final class Chunk {
        ByteBuffer bytes;
        Kind kind;

        /** The buffer of ours that is free once this has been written. */
        final @Nullable ByteBuffer owner;

        Chunk(ByteBuffer bytes, Kind kind, @Nullable ByteBuffer owner) {
            this.bytes = bytes;
            this.kind = kind;
            this.owner = owner;
        }
    }

    private final SocketBuffers buffers;
    private final ArrayDeque<Chunk> chunks = new ArrayDeque<>(0);

    /** The buffer that is being filled. From {@link #start} to {@link #end}, it follows the chunks. */
    private @Nullable ByteBuffer tail;

    private int start;
    private int end;
    private int held;
    private long queued;
    private long written;
    private long gatheredUntil;

    SocketOutput(SocketBuffers buffers) {
        this.buffers = buffers;
    }

    /** Returns how many buffers of ours wait, which is what callers bound. */
    int held() {
        return held;
    }

    /** Returns how many bytes have ever been added. */
    long queued() {
        return queued;
    }

    /** Returns how many of them the socket has taken. */
    long written() {
        return written;
    }

    boolean isEmpty() {
        return written == queued;
    }

    /**
     * Returns the room in {@link #tail()}, after making that at least {@code least}, which is a few hundred at most.
     */
    int room(int least) {
        if (tail == null || tail.capacity() - end < least) {
            replaceTail(buffers.acquire());
        }
        return tail().capacity() - end;
    }

    /** Adds bytes that are yet to be filled in, and returns their index in {@link #tail()}. */
    int claim(int length) {
        room(length);
        end += length;
        queued += length;
        return end - length;
    }

    ByteBuffer tail() {
        return requireNonNull(tail);
    }

    /** Adds the first bytes of a buffer of the pool's, and takes that over. */
    void add(ByteBuffer buffer, int length) {
        if (tail != null && length <= Math.min(MERGED, tail.capacity() - end)) {
            tail.put(end, buffer, 0, length);
            buffers.release(buffer);
        } else {
            replaceTail(buffer);
        }
        end += length;
        queued += length;
    }

    /** Adds what remains of memory that stays valid until it has been written, and copies it if it is this short. */
    void gather(ByteBuffer memory, int longestCopied) {
        int length = memory.remaining();
        if (tail != null && length <= Math.min(longestCopied, tail.capacity() - end)) {
            tail.put(claim(length), memory, memory.position(), length);
        } else {
            queue(memory, Kind.GATHERED);
        }
    }

    /** Adds a copy of a few hundred bytes at most, which is made no sooner than earlier memory is read. */
    void copyInTurn(ByteBuffer memory) {
        if (gatheredUntil > written) {
            queue(memory, Kind.COPIED_IN_TURN);
        } else {
            int index = claim(memory.remaining());
            tail().put(index, memory, memory.position(), memory.remaining());
        }
    }

    private void queue(ByteBuffer memory, Kind kind) {
        cutTail(null);
        chunks.add(new Chunk(memory, kind, null));
        queued += memory.remaining();
        gatheredUntil = queued;
    }

    private void replaceTail(ByteBuffer next) {
        cutTail(tail);
        tail = next;
        start = 0;
        end = 0;
        held++;
    }

    private void cutTail(@Nullable ByteBuffer retired) {
        if (end > start || retired != null) {
            chunks.add(new Chunk(tail().slice(start, end - start), Kind.COPIED, retired));
            start = end;
        }
    }

    /** Writes what the socket takes, and returns whether that was all. */
    boolean flush(GatheringByteChannel socket) throws IOException {
        if (!chunks.isEmpty()) {
            cutTail(null);
            while (!chunks.isEmpty()) {
                if (!writeChunks(socket)) {
                    return false;
                }
            }
        } else if (end > start) {
            int count;
            try {
                count = socket.write(tail().limit(end).position(start));
            } finally {
                tail().clear();
            }
            start += count;
            written += count;
            if (start < end) {
                return false;
            }
        }
        discard();
        return true;
    }

    private boolean writeChunks(GatheringByteChannel socket) throws IOException {
        ByteBuffer[] vector = buffers.vector;
        int count = 0;
        boolean gathers = false;
        for (Chunk chunk : chunks) {
            if (count == vector.length || (gathers && chunk.kind == Kind.COPIED_IN_TURN)) {
                break;
            }
            if (chunk.kind == Kind.COPIED_IN_TURN) {
                VarHandle.fullFence();
                chunk.bytes = ByteBuffer.allocate(chunk.bytes.remaining())
                        .put(chunk.bytes)
                        .flip();
                chunk.kind = Kind.COPIED;
            }
            gathers |= chunk.kind == Kind.GATHERED;
            vector[count++] = chunk.bytes;
        }
        try {
            written += socket.write(vector, 0, count);
        } finally {
            Arrays.fill(vector, 0, count, null);
        }
        for (; count > 0 && !chunks.element().bytes.hasRemaining(); count--) {
            release(chunks.remove().owner);
        }
        return count == 0;
    }

    private void release(@Nullable ByteBuffer buffer) {
        if (buffer != null) {
            held--;
            buffers.release(buffer);
        }
    }

    /** Lets go of all memory, written or not. */
    void discard() {
        while (!chunks.isEmpty()) {
            release(chunks.remove().owner);
        }
        ByteBuffer last = tail;
        tail = null;
        start = 0;
        end = 0;
        release(last);
    }
}
