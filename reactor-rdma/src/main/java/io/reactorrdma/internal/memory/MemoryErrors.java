package io.reactorrdma.internal.memory;

import io.reactorrdma.error.InvalidStateException;

/** The failures of using memory that has gone. */
public final class MemoryErrors {
    private MemoryErrors() {}

    public static InvalidStateException disposed() {
        return new InvalidStateException("This Rdma is disposed. Build a new one.");
    }

    static InvalidStateException closed() {
        return new InvalidStateException(
                "This memory is closed, or has gone back to its pool. Keep it open until its last use.");
    }
}
