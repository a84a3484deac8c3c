package io.reactorrdma.bench.worker;

/**
 * What a contestant is to do.
 *
 * @param count of connections, or of messages a second, for the kinds that have one
 */
public record Work(Kind kind, int size, int count) {
    /** Peers do only the first two. */
    public enum Kind {
        ROUND_TRIP,
        STREAM,
        WRITE,
        READ,
        READ_LATENCY,
        ATOMIC_LATENCY,
        /** Expose, the peer's read, and revoke. */
        GRANT,
        /** Round trips that a thread other than the poller begins and waits for. */
        BLOCKING,
        FIXED_RATE,
        /** Round trips on one connection among idle ones. */
        AMONG_IDLE,
        /** Round trips on every connection at once. */
        ALL_BUSY,
        /** Bytes of heap for a message on {@code receive(decoder)}. */
        HEAP_OF_RECEIVE,
        /** Bytes of heap for the kind of {@code Mono<Void>} that takes the most. */
        HEAP_OF_MONO,
        /** The same for the atomics, with the {@code Long} that they emit. */
        HEAP_OF_ATOMIC
    }

    public Work(Kind kind, int size) {
        this(kind, size, 1);
    }

    static Work parse(String text) {
        String[] parts = text.split("/", -1);
        return new Work(Kind.valueOf(parts[0]), Integer.parseInt(parts[1]), Integer.parseInt(parts[2]));
    }

    @Override
    public String toString() {
        return kind + "/" + size + "/" + count;
    }
}
