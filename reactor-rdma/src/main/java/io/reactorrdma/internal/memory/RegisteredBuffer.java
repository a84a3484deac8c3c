package io.reactorrdma.internal.memory;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import java.nio.ByteBuffer;

/** A registered buffer of the library's own, for what is copied on its way to or from a device. */
public final class RegisteredBuffer {
    /** Little-endian. Use only its absolute methods. */
    public final ByteBuffer bytes;

    public final long address;
    public final long registration;

    final Slab slab;

    RegisteredBuffer(Slab slab, int offset, int size) {
        this.slab = slab;
        registration = slab.registration;
        bytes = slab.memory.view(offset, size).order(LITTLE_ENDIAN);
        address = slab.memory.address() + offset;
    }

    public int capacity() {
        return bytes.capacity();
    }
}
