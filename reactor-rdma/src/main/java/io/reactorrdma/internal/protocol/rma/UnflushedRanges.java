package io.reactorrdma.internal.protocol.rma;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The ranges of one remote region whose flush has failed, until a later flush at least as strong has covered them. No
 * atomic write may announce anything meanwhile. A sequence number is a place in the order of the connection's
 * operations.
 */
final class UnflushedRanges {
    /** Past this, ranges are joined, which can only ask for more flushing than is needed. */
    private static final int MAX_RANGES = 64;

    /**
     * It holds up what comes after {@code firstSequence}, and only what comes after {@code lastSequence} can cover it.
     */
    record Range(long from, long to, boolean durable, long firstSequence, long lastSequence) {
        private Range cut(long start, long end) {
            return new Range(start, end, durable, firstSequence, lastSequence);
        }

        private Range join(Range other) {
            return new Range(
                    Math.min(from, other.from),
                    Math.max(to, other.to),
                    durable || other.durable,
                    Math.min(firstSequence, other.firstSequence),
                    Math.max(lastSequence, other.lastSequence));
        }
    }

    private List<Range> ranges = List.of();

    boolean isEmpty() {
        return ranges.isEmpty();
    }

    void onFailed(long from, long to, boolean durable, long sequence) {
        List<Range> more = new ArrayList<>(ranges);
        more.add(new Range(from, to, durable, sequence, sequence));
        keep(more);
    }

    void onFlushed(long from, long to, boolean durable, long sequence) {
        List<Range> left = new ArrayList<>();
        for (Range range : ranges) {
            if (sequence <= range.lastSequence || (range.durable && !durable) || from >= to) {
                left.add(range);
            } else {
                left.add(range.cut(range.from, Math.min(range.to, from)));
                left.add(range.cut(Math.max(range.from, to), range.to));
            }
        }
        keep(left);
    }

    private void keep(List<Range> all) {
        all.removeIf(range -> range.from >= range.to);
        ranges = all.size() <= MAX_RANGES
                ? all
                : all.stream().reduce(Range::join).stream().toList();
    }

    /** Returns a range that holds up an atomic write with this sequence number. */
    @Nullable
    Range before(long sequence) {
        for (Range range : ranges) {
            if (range.firstSequence < sequence) {
                return range;
            }
        }
        return null;
    }
}
