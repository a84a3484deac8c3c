package io.reactorrdma.internal.memory;

import io.reactorrdma.error.RdmaException;

/** One registration, cut into buffers of one size. Making and freeing one can block. */
public final class Slab {
    final NativeMemory memory;
    final long registration;
    final int bufferSize;

    /** How many of its buffers are out. */
    int inUse;

    private final ProtectionDomain domain;

    public Slab(ProtectionDomain domain, int length, int bufferSize, boolean essential) {
        this.bufferSize = bufferSize;
        this.domain = domain;
        memory = NativeMemory.allocate(length, false);
        memory.essential = essential;
        try {
            // Such a domain is one connection's, so its peer can change only what it sends or gets.
            registration = domain.readsByWriting()
                    ? domain.registerKey(memory, memory.address(), length, AccessFlags.WRITE)
                            .registration()
                    : memory.register(domain);
        } catch (RdmaException e) {
            memory.release();
            throw e;
        }
    }

    public void free() {
        if (domain.readsByWriting()) {
            domain.deregister(registration);
        }
        memory.release();
    }
}
