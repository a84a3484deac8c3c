package io.reactorrdma.rsocket;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import reactor.core.scheduler.Schedulers;

class SerialSignalsTest {
    @Test
    void aSignalThatFindsAnotherThreadsUnderWayFollowsOnThePollerAndIsNotPassed() {
        Queue<Runnable> poller = new ArrayDeque<>();
        SerialSignals signals = new SerialSignals(Schedulers.fromExecutor(poller::add));
        List<String> order = new ArrayList<>();

        signals.run(() -> {
            CompletableFuture.runAsync(() -> signals.run(() -> order.add("other thread")))
                    .orTimeout(90, TimeUnit.SECONDS)
                    .join();
            signals.run(() -> order.add("nested"));
        });
        signals.run(() -> order.add("later"));
        assertThat(order).containsExactly("nested");
        poller.remove().run();

        assertThat(order).containsExactly("nested", "other thread", "later");
    }
}
