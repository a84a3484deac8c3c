package io.reactorrdma.bench;

import io.reactorrdma.bench.worker.Sample;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Contestants that do one work by turns. The first is ours. */
record Heat(
        String work,
        int size,
        List<Metric> metrics,
        Contestant ours,
        @Nullable Double target,
        List<Rival> rivals) {
    /** A target is for the ratio of ours to theirs. */
    record Rival(Contestant contestant, @Nullable Double target) {}

    /** How long to run. */
    record Schedule(int pairs, Duration each, Duration warmUp) {}

    private static final int WARM_UP_RUNS = 4;

    static Heat of(String work, int size, Contestant ours, Metric... metrics) {
        return new Heat(work, size, List.of(metrics), ours, null, List.of());
    }

    Heat atMost(double limit) {
        return new Heat(work, size, metrics, ours, limit, rivals);
    }

    Heat against(Contestant rival, @Nullable Double ratio) {
        return new Heat(
                work,
                size,
                metrics,
                ours,
                target,
                Stream.concat(rivals.stream(), Stream.of(new Rival(rival, ratio)))
                        .toList());
    }

    List<Contestant> contestants() {
        return Stream.concat(Stream.of(ours), rivals.stream().map(Rival::contestant))
                .toList();
    }

    List<Row> run(Schedule schedule) {
        List<Contestant> all = contestants();
        for (Contestant contestant : all) {
            // In several runs, so that the compiler has seen one begin and end too.
            for (int i = 0; i < WARM_UP_RUNS && contestant.warmsUp() && !schedule.warmUp.isZero(); i++) {
                contestant.measure(schedule.warmUp.dividedBy(WARM_UP_RUNS));
            }
        }
        Sample[][] samples = new Sample[all.size()][schedule.pairs];
        for (int pair = 0; pair < schedule.pairs; pair++) {
            for (int turn = 0; turn < all.size(); turn++) {
                int index = (pair + turn) % all.size(); // nobody always goes first
                samples[index][pair] = all.get(index).measure(schedule.each);
            }
        }
        List<Row> rows = new ArrayList<>();
        for (Metric metric : metrics) {
            double[][] values = IntStream.range(0, all.size())
                    .mapToObj(i -> Arrays.stream(samples[i])
                            .mapToDouble(sample ->
                                    metric.of(sample, all.get(i).size().orElse(size)))
                            .toArray())
                    .toArray(double[][]::new);
            if (rivals.isEmpty()) {
                rows.add(Row.alone(work, metric, values[0], target));
            }
            for (int i = 0; i < rivals.size(); i++) {
                rows.add(Row.of(
                        work, metric, values[0], rivals.get(i).contestant.name(), values[i + 1], rivals.get(i).target));
            }
        }
        return rows;
    }
}
