package io.reactorrdma.it.blocking;

import static io.reactorrdma.it.support.Checks.await;
import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.internal.poller.Latch;
import io.reactorrdma.it.support.Rig;
import io.reactorrdma.it.support.Setup;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;

/** Part of every run under {@link Hound}, and of no other. */
class CaughtCheck {
    @Test
    void theLibrarysWaitOnAPollerIsCaughtAndATestsIsNot(@TempDir Path folder) {
        Path findings = folder.resolve("findings");
        try (Rig rig = new Rig(Setup.ONE_POLLER)) {
            Scheduler poller = rig.pair().client().scheduler();
            await(Mono.fromRunnable(() -> Hound.divertTo(findings)).subscribeOn(poller));
            await(Mono.fromRunnable(() -> LockSupport.parkNanos(1000)).subscribeOn(poller));
            assertThat(findings).doesNotExist();
            await(Mono.fromRunnable(() -> new Latch().await(Duration.ofMillis(100)))
                    .subscribeOn(poller));
            assertThat(findings).content().contains("Latch.await");
        }
    }
}
