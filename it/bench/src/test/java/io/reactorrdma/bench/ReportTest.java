package io.reactorrdma.bench;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;

/** The arithmetic of the report, on made-up figures. */
class ReportTest {
    private static final double[] OURS = {2, 9, 4};
    private static final double[] THEIRS = {1, 3, 8};

    @Test
    void aRatioIsTheMedianOfThePairsAndNotOfTheMedians() {
        assertThat(Table.lineOf(Row.of("stream", Metric.RATE, OURS, "peer", THEIRS, 2.0)))
                .isEqualTo("| stream | 4 M/s | peer | 3 M/s | 2 | 0.5 to 3 | ≥ 2 |");
    }

    @Test
    void aLatencyMissesItsTargetFromAbove() {
        assertThat(Table.lineOf(Row.of("ping", Metric.P50, OURS, "peer", THEIRS, 1.5)))
                .isEqualTo("| ping, p50 | 4 µs | peer | 3 µs | 2 | 0.5 to 3 | ≤ 1.5: **missed** |");
    }

    @Test
    void aRowWithNoPeerIsJudgedByItsOwnFigure() {
        assertThat(Table.lineOf(Row.alone("garbage", Metric.HEAP, new double[] {10, 30, 20, 90}, 24.0)))
                .isEqualTo("| garbage | 25 B |  |  |  | 10 to 90 | ≤ 24: **missed** |");
    }

    @Test
    void theChartDrawsMoreRateToTheRightAndMoreLatencyToTheLeft() {
        String chart = Chart.of(List.of(
                Row.of("stream", Metric.RATE, OURS, "peer", THEIRS, 2.0),
                Row.of("ping", Metric.P50, OURS, "peer", THEIRS, 1.5)));

        assertThat(chart).contains("<path d='M610 62H680' stroke='#6baed6'", "<path d='M610 86H540' stroke='#fdae6b'");
    }
}
