package io.reactorrdma.internal.loop;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class IdleStrategyTest {
    private static final long MILLISECOND = 1_000_000;
    private static final int LONGEST_LOOK_MILLIS = 1000;

    private long now = System.nanoTime();
    private final IdleStrategy strategy = spinning(Duration.ofNanos(100_000));

    private IdleStrategy spinning(Duration time) {
        return new IdleStrategy(new TimerQueue(System::nanoTime), TimerQueue.nanos(time), () -> now);
    }

    /** Returns for how many milliseconds a poller goes to sleep straight after its work. */
    private int pauseMillis(IdleStrategy of) {
        int millis = 0;
        while (millis < LONGEST_LOOK_MILLIS && of.next(true) <= 0 && of.next(false) > 0) {
            now += MILLISECOND;
            millis++;
        }
        return millis;
    }

    /** Returns the waits of enough idle passes that some read the clock. */
    private List<Integer> waitsAfter(int millis, IdleStrategy of) {
        now += millis * MILLISECOND;
        return Stream.generate(() -> of.next(false)).limit(32).toList();
    }

    @Test
    void aPollerThatKeepsLosingItsCpuStopsSpinningForLongerEachTime() {
        assertThat(pauseMillis(strategy)).isZero();
        List<Integer> pauses = new ArrayList<>();
        for (int i = 0; i < 8; i++) {
            strategy.onCpuTaken();
            pauses.add(pauseMillis(strategy));
        }
        assertThat(pauses).containsExactly(2, 4, 8, 16, 32, 64, 128, 128);
    }

    @Test
    void aQuietTimeMakesThePauseShortAgain() {
        strategy.onCpuTaken();
        strategy.onCpuTaken();
        assertThat(pauseMillis(strategy)).isEqualTo(4);
        assertThat(waitsAfter(20, strategy)).contains(Integer.MAX_VALUE);
        strategy.onCpuTaken();
        assertThat(pauseMillis(strategy)).isEqualTo(2);
    }

    @Test
    void aBusySpinningPollerNeverSleeps() {
        IdleStrategy busy = spinning(Duration.ofSeconds(Long.MAX_VALUE));
        busy.onCpuTaken();
        assertThat(waitsAfter(1000, busy)).allMatch(wait -> wait <= 0);
    }

    @Test
    void aLongSpinGoesOnAfterThePause() {
        IdleStrategy patient = spinning(Duration.ofSeconds(1));
        patient.onCpuTaken();
        assertThat(patient.next(false)).isEqualTo(2);
        assertThat(waitsAfter(2, patient)).allMatch(wait -> wait <= 0);
    }

    @Test
    void aPausedPollerDoesNotYield() {
        strategy.onCpuShared();
        strategy.onCpuTaken();
        assertThat(strategy.next(true)).isEqualTo(IdleStrategy.NO_WAIT);
    }

    @Test
    void aPollerWhosePassesAreSlowYieldsBeforeItSleeps() {
        for (int message = 0; message < 3; message++) {
            List<Integer> waits = new ArrayList<>(List.of(strategy.next(true)));
            while (waits.size() < 100 && waits.get(waits.size() - 1) <= 0) {
                now += 10_000;
                waits.add(strategy.next(false));
            }
            assertThat(waits).contains(IdleStrategy.YIELD).endsWith(Integer.MAX_VALUE);
        }
    }
}
