package io.reactorrdma.bench.worker;

import io.reactorrdma.samples.support.Latencies;
import java.util.Arrays;

/**
 * What one run measured.
 *
 * @param amount operations a second; or bytes, for a measurement of the heap
 */
public record Sample(double p50Micros, double p99Micros, double amount) {
    static Sample of(Latencies latencies, long operations, long startNanos) {
        return new Sample(
                latencies.microsAt(50), latencies.microsAt(99), operations * 1e9 / (System.nanoTime() - startNanos));
    }

    public static Sample parse(String text) {
        double[] numbers = Arrays.stream(text.split(" ", -1))
                .mapToDouble(Double::parseDouble)
                .toArray();
        return new Sample(numbers[0], numbers[1], numbers[2]);
    }

    @Override
    public String toString() {
        return p50Micros + " " + p99Micros + " " + amount;
    }
}
