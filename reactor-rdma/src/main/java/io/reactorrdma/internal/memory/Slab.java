package io.reactorrdma.internal.memory;

import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.jni.Rights;
import java.util.List;
import java.util.stream.IntStream;

/** One registration, cut into buffers of one size. Making and freeing one can block. */
final class Slab {
    final Memory memory;
    final long registration;
    final List<Buffer> buffers;

    /** How many of its buffers are out. */
    int inUse;

    private final Domain domain;

    Slab(Domain domain, int length, int bufferSize) {
        this.domain = domain;
        memory = Memory.allocate(length, false);
        memory.essential = bufferSize == BufferPool.SMALL;
        try {
            // Such a domain is one connection's, so its peer can change only what it sends or gets.
            registration = domain.readsByWriting()
                    ? domain.registerKey(memory, memory.address(), length, Rights.WRITE)
                            .registration()
                    : memory.register(domain);
        } catch (RdmaException e) {
            memory.release();
            throw e;
        }
        buffers = IntStream.range(0, length / bufferSize)
                .mapToObj(index -> new Buffer(this, index * bufferSize, bufferSize))
                .toList();
    }

    void free() {
        if (domain.readsByWriting()) {
            domain.deregister(registration);
        }
        memory.release();
    }
}
