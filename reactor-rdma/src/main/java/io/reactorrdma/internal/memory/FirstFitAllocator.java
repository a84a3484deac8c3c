package io.reactorrdma.internal.memory;

import static java.util.Objects.requireNonNull;

import java.util.Map;
import java.util.TreeMap;

/** The free parts of a range, handed out first-fit. Not thread-safe. */
final class FirstFitAllocator {
    private final TreeMap<Long, Long> lengthByStart = new TreeMap<>();

    FirstFitAllocator(long length) {
        lengthByStart.put(0L, length);
    }

    /** Returns the start of {@code length} bytes, now taken, or -1. */
    long take(long length) {
        long start = firstFit(length);
        if (start >= 0) {
            long left = requireNonNull(lengthByStart.remove(start)) - length;
            if (left > 0) {
                lengthByStart.put(start + length, left);
            }
        }
        return start;
    }

    private long firstFit(long length) {
        for (Map.Entry<Long, Long> range : lengthByStart.entrySet()) {
            if (range.getValue() >= length) {
                return range.getKey();
            }
        }
        return -1;
    }

    void give(long start, long length) {
        Long after = lengthByStart.remove(start + length);
        long end = start + length + (after == null ? 0 : after);
        Map.Entry<Long, Long> before = lengthByStart.lowerEntry(start);
        long from = before != null && before.getKey() + before.getValue() == start ? before.getKey() : start;
        lengthByStart.put(from, end - from);
    }
}
