package io.reactorrdma.bench;

import static io.reactorrdma.bench.Metric.BANDWIDTH;
import static io.reactorrdma.bench.Metric.HEAP;
import static io.reactorrdma.bench.Metric.P50;
import static io.reactorrdma.bench.Metric.P99;
import static io.reactorrdma.bench.Metric.RATE;

import io.reactorrdma.bench.worker.Sample;

/** What a row reads from a sample. */
enum Metric {
    P50("µs", "p50"),
    P99("µs", "p99"),
    RATE("M/s", ""),
    BANDWIDTH("GB/s", ""),
    HEAP("B", "");

    final String unit;
    final String label;

    Metric(String unit, String label) {
        this.unit = unit;
        this.label = label;
    }

    double of(Sample sample, int size) {
        return switch (this) {
            case P50 -> sample.p50Micros();
            case P99 -> sample.p99Micros();
            case RATE -> sample.amount() / 1e6;
            case BANDWIDTH -> sample.amount() * size / 1e9;
            case HEAP -> sample.amount();
        };
    }

    boolean moreIsBetter() {
        return this == RATE || this == BANDWIDTH;
    }
}
