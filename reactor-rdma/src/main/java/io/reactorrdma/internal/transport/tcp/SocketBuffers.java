package io.reactorrdma.internal.transport.tcp;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.util.Objects.requireNonNull;

import io.reactorrdma.error.LimitException;
import io.reactorrdma.internal.transport.MessageChannel;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import org.jspecify.annotations.Nullable;

/** The buffers that the sockets of one poller share. A connection has one only while it is in use. Poller only. */
public final class SocketBuffers {
    /** A whole packet, with its header. */
    static final int LARGE = MessageChannel.MAX_PACKET + Records.HEADER;

    /** What a connection sends through when peers that do not read are holding all the large ones. */
    private static final int SMALL = 1 << 10;

    private static final int MAX_LARGE = 128;
    private static final int INPUT = 256 << 10;
    private static final int VECTOR = 64;

    /** For one gathering write. */
    final ByteBuffer[] vector = new ByteBuffer[VECTOR];

    private final ArrayDeque<ByteBuffer> spare = new ArrayDeque<>();
    private @Nullable ByteBuffer input;
    private int allowed = MAX_LARGE;
    private int inUse;

    /** Takes the least direct memory that sockets need, before something else can. */
    void reserve() {
        if (input == null) {
            try {
                input = ByteBuffer.allocateDirect(INPUT).order(LITTLE_ENDIAN);
            } catch (OutOfMemoryError e) {
                throw new LimitException("There is no memory for the buffers of sockets (" + e.getMessage()
                        + "). Raise -XX:MaxDirectMemorySize.");
            }
            release(acquire());
        }
    }

    /** Returns what every socket is read into. */
    ByteBuffer input() {
        reserve();
        return requireNonNull(input);
    }

    /** Returns a large buffer if there is one, else a small one. */
    ByteBuffer acquire() {
        ByteBuffer large = tryLarge();
        return large != null ? large : ByteBuffer.allocate(SMALL).order(LITTLE_ENDIAN);
    }

    @Nullable
    ByteBuffer tryLarge() {
        ByteBuffer buffer = spare.poll();
        if (buffer == null && inUse < allowed) {
            try {
                buffer = ByteBuffer.allocateDirect(LARGE).order(LITTLE_ENDIAN);
            } catch (OutOfMemoryError e) {
                allowed = Math.max(1, inUse); // Each such failure has the JVM wait for a collection.
            }
        }
        inUse += buffer == null ? 0 : 1;
        return buffer;
    }

    void release(ByteBuffer buffer) {
        if (buffer.isDirect()) {
            inUse--;
            spare.push(buffer.clear());
        }
    }

    /** Meters call it from other threads. */
    public int inUse() {
        return inUse;
    }
}
