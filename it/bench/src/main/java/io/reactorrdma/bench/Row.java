package io.reactorrdma.bench;

import java.util.Arrays;
import java.util.DoubleSummaryStatistics;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * One line of the report.
 *
 * @param ours the median of our runs
 * @param ratio the median of ours over theirs, pair by pair
 * @param least of those ratios; or of our figures, where there is nothing to compare with
 * @param target for the ratio; or for our figure, where there is nothing to compare with
 */
record Row(
        String work,
        Metric metric,
        double ours,
        @Nullable String against,
        double theirs,
        double ratio,
        double least,
        double most,
        @Nullable Double target) {

    static double median(double[] values) {
        double[] sorted = Arrays.stream(values).sorted().toArray();
        return (sorted[(sorted.length - 1) / 2] + sorted[sorted.length / 2]) / 2;
    }

    static Row alone(String work, Metric metric, double[] ours, @Nullable Double target) {
        DoubleSummaryStatistics range = Arrays.stream(ours).summaryStatistics();
        return new Row(work, metric, median(ours), null, 0, 0, range.getMin(), range.getMax(), target);
    }

    static Row of(String work, Metric metric, double[] ours, String against, double[] theirs, @Nullable Double target) {
        double[] ratios = IntStream.range(0, ours.length)
                .mapToDouble(i -> ours[i] / theirs[i])
                .sorted()
                .toArray();
        return new Row(
                work,
                metric,
                median(ours),
                against,
                median(theirs),
                median(ratios),
                ratios[0],
                ratios[ratios.length - 1],
                target);
    }

    boolean holds() {
        double judged = against == null ? ours : ratio;
        return target == null || (metric.moreIsBetter() ? judged >= target : judged <= target);
    }

    String title() {
        return metric.label.isEmpty() ? work : work + ", " + metric.label;
    }
}
