package io.reactorrdma.internal.memory;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import java.nio.ByteBuffer;
import java.util.List;
import java.util.stream.IntStream;

/** A registered buffer of the library's own, for what is copied on its way to or from a device. */
public final class RegisteredBuffer {
    /** Little-endian. Use only its absolute methods. */
    public final ByteBuffer bytes;

    public final long address;
    public final long registration;

    final Slab slab;

    private RegisteredBuffer(Slab slab, int offset, int size) {
        this.slab = slab;
        registration = slab.registration;
        bytes = slab.memory.view(offset, size).order(LITTLE_ENDIAN);
        address = slab.memory.address() + offset;
    }

    /** Returns all the buffers of a slab. */
    public static List<RegisteredBuffer> cut(Slab slab) {
        int size = slab.bufferSize;
        return IntStream.range(0, (int) slab.memory.length() / size)
                .mapToObj(i -> new RegisteredBuffer(slab, i * size, size))
                .toList();
    }

    public int capacity() {
        return bytes.capacity();
    }
}
