package io.reactorrdma.samples.perf;

import io.reactorrdma.RdmaClient;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.samples.support.Failure;
import io.reactorrdma.samples.support.Sizes;
import java.util.Arrays;
import java.util.Locale;
import java.util.Map;

/** What to measure. The client tells the server in its connect metadata. */
public record Plan(Op op, int size, Mode mode, long untimedMask) {
    static final String REGION = "perf";

    private static final int TIMED_BYTES = 1 << 20;
    private static final int MAX_UNTIMED = 4096;

    public enum Mode {
        LATENCY,
        THROUGHPUT
    }

    public enum Op {
        SEND,
        WRITE,
        WRITE_IMM,
        READ,
        FETCH_ADD,
        COMPARE_SWAP,
        FLUSH;

        static Op parse(String text) {
            return Arrays.stream(values())
                    .filter(op -> op.toString().equalsIgnoreCase(text.strip().replace('_', '-')))
                    .findFirst()
                    .orElseThrow(() -> new Failure("There is no operation \"" + text + "\". Give serve, or one of "
                            + Arrays.toString(values()) + "."));
        }

        boolean isAtomic() {
            return this == FETCH_ADD || this == COMPARE_SWAP;
        }

        @Override
        public String toString() {
            return name().toLowerCase(Locale.ROOT).replace('_', '-');
        }
    }

    public static Plan of(Op op, int size, Mode mode) {
        int bytes = op.isAtomic() ? Long.BYTES : size;
        int timeEvery = Integer.highestOneBit(Math.max(1, TIMED_BYTES / Math.max(bytes, TIMED_BYTES / MAX_UNTIMED)));
        return new Plan(op, bytes, mode, mode == Mode.LATENCY ? 0 : timeEvery - 1);
    }

    public RdmaClient describeTo(RdmaClient client) {
        return client.metadata("op", op.toString())
                .metadata("size", Integer.toString(size))
                .metadata("mode", mode.name());
    }

    static Plan of(Connection connection) {
        Map<String, String> metadata = connection.metadata();
        return of(
                Op.parse(metadata.getOrDefault("op", "")),
                Sizes.parse(metadata.getOrDefault("size", "")),
                Mode.THROUGHPUT.name().equals(metadata.get("mode")) ? Mode.THROUGHPUT : Mode.LATENCY);
    }

    /** Returns whether the operation with this number is timed. In a stream only some are: the clock is not free. */
    boolean times(long sequence) {
        return (sequence & untimedMask) == 0;
    }
}
