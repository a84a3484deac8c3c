package io.reactorrdma.bench.worker;

/**
 * What a contestant is to do.
 *
 * @param count of connections, threads, ranges or messages a second, for the kinds that have one
 */
public record Work(Kind kind, int size, int count) {
    /** The peers of a stream or a round trip do only the first three. */
    public enum Kind {
        ROUND_TRIP,
        /** Of messages that were made beforehand. */
        STREAM,
        /** A stream in which the sender writes each message anew. */
        ENCODED_STREAM,
        /** The same from a thread that is not the poller, which serves both ends. */
        THREAD_STREAM,
        /** Round trips that such a thread begins and waits for. */
        THREAD_ROUND_TRIP,
        /** The same with a server in another process. */
        BLOCKING,
        WRITE,
        READ,

        /** Expose, the peer's read, and revoke. */
        GRANT,

        FIXED_RATE,
        /** Round trips on one connection among idle ones. */
        AMONG_IDLE,
        /** Round trips on every connection at once. */
        ALL_BUSY,
        /** Bytes of heap for a message with an encoder and a decoder. */
        HEAP_OF_MESSAGE,
        /** Bytes of heap for the kind of {@code Mono<Void>} that takes the most. */
        HEAP_OF_MONO,
        /** The same for the atomics, with the {@code Long} that they emit. */
        HEAP_OF_ATOMIC,
        /** Requests of 100 bytes from threads that wait for each reply. The size is the reply's. */
        REQUESTS,
        VIRTUAL_REQUESTS,
        /** A batch of ranges of files. */
        RANGES
    }

    public Work(Kind kind, int size) {
        this(kind, size, 1);
    }

    static Work parse(String text) {
        String[] parts = text.split("/", -1);
        return new Work(Kind.valueOf(parts[0]), Integer.parseInt(parts[1]), Integer.parseInt(parts[2]));
    }

    boolean isStream() {
        return kind == Kind.STREAM || kind == Kind.ENCODED_STREAM;
    }

    @Override
    public String toString() {
        return kind + "/" + size + "/" + count;
    }
}
