package io.reactorrdma.internal.memory.durable;

import java.io.IOException;

/** What makes the bytes of a region last. Its methods block. */
public interface PersistenceBackend {
    /** Hands a range to the backend. */
    void write(long offset, long length) throws IOException;

    /** Makes all that was handed to it durable. */
    void sync() throws IOException;

    /** Lets go of the file or the device. */
    void close() throws IOException;
}
