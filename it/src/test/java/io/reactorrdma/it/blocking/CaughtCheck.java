package io.reactorrdma.it.blocking;

import static io.reactorrdma.it.support.Checks.await;
import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.internal.loop.VoidPromise;
import io.reactorrdma.it.support.ConnectionFixture;
import io.reactorrdma.it.support.Setup;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;

/** Part of every run under {@link BlockHoundSetup}, and of no other. */
class CaughtCheck {
    @Test
    void theLibrarysWaitOnAPollerIsCaughtAndATestsIsNot(@TempDir Path folder) {
        Path findings = folder.resolve("findings");
        try (ConnectionFixture fixture = new ConnectionFixture(Setup.ONE_POLLER)) {
            Scheduler poller = fixture.pair().client().scheduler();
            await(Mono.fromRunnable(() -> BlockHoundSetup.divertTo(findings)).subscribeOn(poller));
            await(Mono.fromRunnable(() -> LockSupport.parkNanos(1000)).subscribeOn(poller));
            assertThat(findings).doesNotExist();
            await(Mono.fromRunnable(() -> new VoidPromise().await(Duration.ofMillis(100)))
                    .subscribeOn(poller));
            assertThat(findings).content().contains("VoidPromise.await");
        }
    }
}
