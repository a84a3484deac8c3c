package io.reactorrdma.internal.loop;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class LogThrottleTest {
    @Test
    void aFloodGetsTenLinesAndThenOneASecond() {
        List<String> lines = new ArrayList<>();
        long began = System.nanoTime();
        LogThrottle throttle = new LogThrottle();
        for (int i = 0; i < 10_000; i++) {
            throttle.log(lines::add, "line");
        }
        assertThat(lines).hasSizeBetween(10, 11 + (int) ((System.nanoTime() - began) / 1_000_000_000));
    }
}
