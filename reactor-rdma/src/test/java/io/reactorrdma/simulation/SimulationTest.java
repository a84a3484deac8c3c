package io.reactorrdma.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.internal.protocol.codec.Frames;
import java.util.HashSet;
import java.util.Set;
import org.junit.jupiter.api.Test;

/**
 * Random schedules against the models. {@code -Dit.schedule=SEED} repeats one, and {@code -Dit.schedules=N} runs more.
 */
class SimulationTest {
    private static final long FIRST = Long.getLong("it.seed", 1) << 20;
    private static final int COUNT = Integer.getInteger("it.schedules", 10_000);

    private static Schedule run(long seed) {
        try {
            Schedule schedule = new Schedule(seed);
            schedule.run();
            return schedule;
        } catch (RuntimeException | AssertionError e) {
            throw new AssertionError("Repeat this with -Dit.schedule=" + seed + ": " + e, e);
        }
    }

    @Test
    void everyScheduleKeepsThePromises() {
        Long only = Long.getLong("it.schedule");
        if (only != null) {
            run(only);
            return;
        }
        Set<Integer> frames = new HashSet<>();
        Set<String> causes = new HashSet<>();
        for (long seed = FIRST; seed < FIRST + COUNT; seed++) {
            for (Host host : run(seed).simulation.hosts) {
                frames.addAll(host.transport.sentFrames);
                causes.add(host.context().cause().getMessage());
            }
        }
        // Or the schedules have stopped going where they are meant to.
        assertThat(frames)
                .contains(
                        Frames.MESSAGE_ABANDON,
                        Frames.WRITTEN_START,
                        Frames.WINDOW_RETURNED,
                        Frames.REVOKED,
                        Frames.READ_DATA,
                        Frames.CALL_GO,
                        Frames.REPLY_GO,
                        Frames.CALL_CANCEL,
                        Frames.CALL_RETURNED,
                        Frames.ABORT,
                        Frames.BYE,
                        Frames.PING);
        assertThat(String.join(" ", causes))
                .contains("closeTimeout", "revokeTimeout", "heartbeatTimeout", "OutOfMemoryError");
    }

    @Test
    void aSeedRepeatsItsSchedule() {
        for (long seed = FIRST; seed < FIRST + 200; seed++) {
            assertThat(new Schedule(seed).run())
                    .isEqualTo(new Schedule(seed).run())
                    .isNotEqualTo(new Schedule(~seed).run());
        }
    }
}
