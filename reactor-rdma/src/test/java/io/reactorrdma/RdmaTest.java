package io.reactorrdma;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Message;
import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.error.InvalidArgumentException;
import io.reactorrdma.error.InvalidStateException;
import io.reactorrdma.error.LimitException;
import io.reactorrdma.memory.Region;
import io.reactorrdma.testing.Unhurried;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.RejectedExecutionException;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;

class RdmaTest {
    private static final Duration TIMEOUT = Duration.ofSeconds(60);

    @AfterEach
    void disposeTheSharedOne() {
        Rdma.shared().dispose();
    }

    private static Optional<Thread> thread(String name) {
        return Thread.getAllStackTraces().keySet().stream()
                .filter(thread -> thread.getName().equals(name))
                .findFirst();
    }

    @Test
    void aPollerIsNamedPinnedAndEndsWithItsRdma() throws InterruptedException {
        int cpu = Integer.parseInt(allowedCpus().replaceAll(".*\\D", ""));
        Rdma rdma = Rdma.builder().name("pinned").pinnedPollers(cpu).busySpin().build();
        Thread poller = thread("pinned-poller-0").orElseThrow();
        Scheduler scheduler =
                RdmaClient.create(rdma).endpoint("shm://unused").block(TIMEOUT).scheduler();
        assertThat(Mono.fromSupplier(RdmaTest::allowedCpus)
                        .subscribeOn(scheduler)
                        .block(TIMEOUT))
                .isEqualTo(Integer.toString(cpu));

        rdma.dispose();
        poller.join(TIMEOUT.toMillis());
        assertThat(poller.isAlive()).isFalse();
        assertThatThrownBy(() -> scheduler.schedule(() -> {})).isInstanceOf(RejectedExecutionException.class);
        assertThatThrownBy(() -> rdma.allocate(1)).isInstanceOf(InvalidStateException.class);
    }

    private static String allowedCpus() {
        try {
            return Files.readString(Path.of("/proc/thread-self/status"))
                    .replaceAll("(?s).*Cpus_allowed_list:\\s*(\\S+).*", "$1");
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Test
    void aPollerThatNeverSpinsMissesNoWakeUp() {
        Rdma sleepy = Rdma.builder().spinTime(Duration.ZERO).pollers(2).build();
        try {
            Listener echo = Unhurried.server(sleepy)
                    .handle(c -> c.send(c.receive()))
                    .bindNow("shm://sleepy-" + UUID.randomUUID());
            Connection client = Unhurried.client(sleepy).connectNow(echo.address());
            for (int i = 0; i < 5000; i++) {
                int length = i % 100 == 0 ? 900_000 : 8;
                assertThat(client.send(Message.wrap(new byte[length]))
                                .then(client.receive().next())
                                .block(TIMEOUT)
                                .length())
                        .isEqualTo(length);
            }
        } finally {
            sleepy.dispose();
        }
    }

    @Test
    void badSettingsAreRefusedByName() {
        assertThatThrownBy(() -> Rdma.builder().pollers(0)).hasMessageContaining("pollers cannot be 0");
        assertThatThrownBy(() -> Rdma.builder().name("a\nb")).isInstanceOf(InvalidArgumentException.class);
        assertThatThrownBy(() -> Rdma.builder().disableNative(Verb.SEND)).isInstanceOf(InvalidArgumentException.class);
        assertThatThrownBy(() -> Rdma.builder().pinnedPollers(30_000).build()).hasMessageContaining("CPU 30000");
        RdmaClient client = RdmaClient.create(Rdma.shared());
        assertThatThrownBy(() -> client.receiveWindow(1)).hasMessageContainingAll("receiveWindow", "4096");
        assertThatThrownBy(() -> client.connectTimeout(Duration.ZERO)).hasMessageContaining("connectTimeout");
        assertThatThrownBy(() -> client.metadata("key", "v".repeat(16_384))).isInstanceOf(LimitException.class);
    }

    @Test
    void theSharedInstanceIsOneUntilItIsDisposed() {
        Rdma first = Rdma.shared();
        assertThat(Rdma.shared()).isSameAs(first);
        first.dispose();
        assertThat(Rdma.shared().isDisposed()).isFalse();
    }

    @Test
    void twoInstancesShareARegistryAndTakeTheirMetersWithThem() {
        MeterRegistry registry = new SimpleMeterRegistry();
        Rdma first = Rdma.builder().meterRegistry(registry).build();
        Rdma second = Rdma.builder().meterRegistry(registry).name("second").build();
        // A region that is dropped is freed by the next collection.
        try (Region held = second.allocate(100)) {
            first.dispose();
            System.gc();
            assertThat(registry.get("rdma.memory.allocated").gauges())
                    .singleElement()
                    .extracting(Gauge::value)
                    .isEqualTo((double) held.length());
        }
        second.dispose();
        assertThat(registry.getMeters()).isEmpty();
    }

    @Test
    void shmLoadsNoRdmaLibrary() throws IOException {
        Listener listener = RdmaServer.create(Rdma.shared()).bindNow("shm://plain-" + UUID.randomUUID());
        RdmaClient.create(Rdma.shared()).connectNow(listener.address()).close().block(TIMEOUT);
        listener.dispose();
        assertThat(Files.readString(Path.of("/proc/self/maps")))
                .contains("reactor-rdma-")
                .doesNotContain("libibverbs", "librdmacm");
    }
}
