package io.reactorrdma.it.tools;

import static io.reactorrdma.it.support.Checks.await;
import static io.reactorrdma.it.support.Checks.eventually;
import static io.reactorrdma.it.support.Checks.failure;
import static org.assertj.core.api.Assertions.assertThat;

import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Timer;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import io.micrometer.observation.Observation;
import io.micrometer.observation.ObservationHandler;
import io.micrometer.observation.ObservationRegistry;
import io.reactorrdma.Listener;
import io.reactorrdma.Rdma;
import io.reactorrdma.RdmaClient;
import io.reactorrdma.connection.Message;
import io.reactorrdma.error.ConnectFailedException;
import io.reactorrdma.error.UnsupportedException;
import io.reactorrdma.it.support.Checks;
import io.reactorrdma.it.support.Rig;
import io.reactorrdma.it.support.Setup;
import io.reactorrdma.it.support.Where;
import io.reactorrdma.memory.Access;
import io.reactorrdma.memory.Flush;
import io.reactorrdma.memory.Region;
import io.reactorrdma.testing.Unhurried;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import reactor.core.scheduler.Scheduler;
import reactor.util.context.Context;
import reactor.util.context.ContextView;

/** Histograms, observations, and the meters that explain a stall. */
class WatchingTest {
    private final Rig rig = new Rig(Setup.ONE_POLLER, true);
    private final List<Observation.Context> stopped = new CopyOnWriteArrayList<>();
    private final ObservationRegistry observations = ObservationRegistry.create();

    @AfterEach
    void close() {
        rig.close();
    }

    private RdmaClient observedClient() {
        observations.observationConfig().observationHandler(new ObservationHandler<>() {
            @Override
            public boolean supportsContext(Observation.Context context) {
                return true;
            }

            @Override
            public void onStop(Observation.Context context) {
                stopped.add(context);
            }
        });
        return Unhurried.client(
                rig.keep(Rdma.builder().observationRegistry(observations).build()));
    }

    private static String tag(Observation.Context context, String key) {
        return context.getLowCardinalityKeyValue(key).getValue();
    }

    @Test
    void connectsAndFlushesAreObservedInTheSubscribersContext() {
        RdmaClient client = observedClient();
        Region region = rig.region(rig.serverSide, 64);
        Listener listener = rig.listen(
                rig.server().handle(c -> c.expose("r", region, Access.values()).then(c.onDispose())));
        Observation parent = Observation.start("request", observations);

        await(client.connect(listener.address())
                .flatMap(connection -> connection.remoteRegion("r"))
                .flatMap(remote -> remote.flush(Flush.VISIBLE)
                        .then(remote.batch().atomicWrite(0, 1).execute())
                        .then(remote.batch()
                                .flush(Flush.VISIBLE)
                                .atomicWrite(0, 2)
                                .execute())
                        .then(remote.flush(Flush.DURABLE).onErrorComplete(UnsupportedException.class)))
                .contextWrite(Context.of("micrometer.observation", parent, "tenant", "a")));

        assertThat(stopped)
                .extracting(context -> context.getName() + " " + tag(context, "outcome"))
                .containsExactly(
                        "rdma.connect success", "rdma.flush success", "rdma.flush success", "rdma.flush error");
        assertThat(stopped).allSatisfy(context -> {
            assertThat(context.getParentObservation()).isSameAs(parent);
            assertThat(context.<ContextView>getRequired(ContextView.class).<String>get("tenant"))
                    .isEqualTo("a");
            assertThat(tag(context, "transport")).isEqualTo(Where.transport().toString());
        });
    }

    @Test
    void aConnectThatFailsIsObservedWithItsError() {
        Throwable error = failure(ConnectFailedException.class, observedClient().connect("shm://" + UUID.randomUUID()));
        assertThat(stopped).singleElement().satisfies(context -> {
            assertThat(context.getError()).isSameAs(error);
            assertThat(tag(context, "transport")).isEqualTo("none");
        });
    }

    @Test
    void latenciesAreTimedOnlyWhereAskedForAndLeaveWithTheRdma() {
        MeterRegistry registry = new SimpleMeterRegistry();
        Rdma rdma = rig.keep(
                Rdma.builder().meterRegistry(registry).latencyHistograms(true).build());
        Rig.Pair pair = rig.pair(rig.server(), Unhurried.client(rdma));
        await(rig.share(pair, 64)
                .remote()
                .fetchAndAdd(0, 1)
                .repeat(2)
                .then(pair.server().send(Message.of("a"))));

        Timer timer =
                registry.get("rdma.latency").tag("operation", "fetch_and_add").timer();
        assertThat(timer.count()).isEqualTo(3);
        assertThat(timer.totalTime(TimeUnit.NANOSECONDS)).isPositive();
        assertThat(rig.meters.find("rdma.latency").meters()).isEmpty();
        rdma.dispose();
        await(rdma.onDispose());
        assertThat(registry.getMeters()).isEmpty();
    }

    @Test
    void aBlockedPollerShowsAndASleepingOneDoesNot() {
        Scheduler poller = rig.pair().client().scheduler();
        Checks.awaitSleep(poller);
        assertThat(rig.clientSide.status().connections()).containsEntry(Where.transport(), 1L);
        eventually(
                "a sleeper has no lag",
                () -> rig.clientSide.status().pollerLag().isZero());
        long before = rig.meter("rdma.poller.blocked");

        Runnable resume = rig.pause(poller);
        eventually("the lag grows", () -> rig.meter("rdma.poller.lag") >= 1);
        resume.run();

        eventually("the time is counted", () -> rig.meter("rdma.poller.blocked") > before);
        eventually("the lag is gone", () -> rig.meter("rdma.poller.lag") == 0);
    }

    @Test
    void whatAStalledSenderHoldsShows() {
        Rig.Pair pair = rig.pair(rig.server().receiveWindow(4096), rig.client());
        CompletableFuture<Void> sent =
                pair.client().send(Message.wrap(new byte[50_000])).toFuture();
        eventually("the sender stalls", () -> rig.meter("rdma.credit.stalls", "credit", "window") > 0);
        assertThat(rig.meter("rdma.connections.pending")).isEqualTo(50_000);

        await(pair.server().receive().next());
        await(sent);
        eventually("nothing waits", () -> rig.meter("rdma.connections.pending") == 0);
    }
}
