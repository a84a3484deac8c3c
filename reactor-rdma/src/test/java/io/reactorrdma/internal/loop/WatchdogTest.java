package io.reactorrdma.internal.loop;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.reactorrdma.error.RdmaTimeoutException;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import reactor.core.publisher.Mono;

class WatchdogTest {
    private static final long LIMIT_SECONDS = 90;

    /** Holds a poller on its way back from a sleep, as a driver can in the call that sleeps. */
    private static final class HoldingRing extends PolledRing {
        final CompletableFuture<Void> armed = new CompletableFuture<>();
        final CompletableFuture<Void> released = new CompletableFuture<>();

        @Override
        protected boolean poll() {
            return false;
        }

        @Override
        protected boolean arm() {
            armed.complete(null);
            return true;
        }

        @Override
        protected void disarm() {
            if (armed.isDone()) {
                released.orTimeout(2 * LIMIT_SECONDS, TimeUnit.SECONDS).join();
            }
        }
    }

    @Test
    void aCloseTimesOutThoughItsPollerNeverComesBackFromASleep() throws Exception {
        Poller poller = Poller.start("held", -1, Duration.ZERO);
        Watchdog watchdog = new Watchdog("watchdog", Runnable::run);
        HoldingRing ring = new HoldingRing();
        watchdog.watch(poller);
        watchdog.start();
        try {
            poller.execute(() -> poller.rings().add(ring));
            ring.armed.get(LIMIT_SECONDS, TimeUnit.SECONDS);
            poller.execute(() -> {});

            Mono<Void> closing = watchdog.guard(Mono.never(), Duration.ofMillis(1), poller::isBlocked);

            assertThatThrownBy(() -> closing.block(Duration.ofSeconds(LIMIT_SECONDS)))
                    .isInstanceOf(RdmaTimeoutException.class);
            assertThat(poller.lag().currentNanos()).isPositive();
        } finally {
            ring.released.complete(null);
            watchdog.stop();
            CompletableFuture<Void> ended = new CompletableFuture<>();
            poller.shutdown(() -> ended.complete(null));
            ended.get(LIMIT_SECONDS, TimeUnit.SECONDS);
        }
    }
}
