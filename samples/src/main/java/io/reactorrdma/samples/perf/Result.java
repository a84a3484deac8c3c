package io.reactorrdma.samples.perf;

import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.samples.support.Latencies;
import java.util.Locale;

/** What one run measured. */
public record Result(Transport transport, Plan plan, Latencies latencies, long operations, long nanos) {
    public double perSecond() {
        return operations * 1e9 / nanos;
    }

    private String format(String layout) {
        return String.format(
                Locale.ROOT,
                layout,
                transport,
                plan.op(),
                plan.size(),
                latencies.microsAt(50),
                latencies.microsAt(99),
                perSecond(),
                perSecond() * plan.size() / 1e9);
    }

    String asJson() {
        return format("{\"transport\":\"%s\",\"op\":\"%s\",\"size\":%d,\"p50_us\":%.3f,\"p99_us\":%.3f,"
                + "\"ops_per_s\":%.1f,\"gb_per_s\":%.6f}");
    }

    String asTable() {
        return "transport  op                  size      p50 us      p99 us          ops/s      GB/s\n"
                + format("%-9s  %-12s  %10d  %10.2f  %10.2f  %,13.0f  %8.3f");
    }
}
