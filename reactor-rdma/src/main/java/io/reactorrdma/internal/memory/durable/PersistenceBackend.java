package io.reactorrdma.internal.memory.durable;

/** What makes the bytes of a region last. Its methods block, and return 0 or a negative errno. */
public interface PersistenceBackend {
    /** Hands a range to the backend. */
    int write(long offset, long length);

    /** Makes all that was handed to it durable. */
    int sync();

    /** Lets go of the file or the device. */
    void close();
}
