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
import io.micrometer.observation.transport.ReceiverContext;
import io.micrometer.observation.transport.SenderContext;
import io.reactorrdma.Listener;
import io.reactorrdma.Rdma;
import io.reactorrdma.RdmaClient;
import io.reactorrdma.connection.Message;
import io.reactorrdma.error.ConnectFailedException;
import io.reactorrdma.error.UnsupportedException;
import io.reactorrdma.it.support.Checks;
import io.reactorrdma.it.support.ConnectionFixture;
import io.reactorrdma.it.support.Setup;
import io.reactorrdma.it.support.TestTransport;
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
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;
import reactor.util.context.Context;
import reactor.util.context.ContextView;

/** Histograms, observations, and the meters that explain a stall. */
class WatchingTest {
    private final ConnectionFixture fixture = new ConnectionFixture(Setup.ONE_POLLER, true);
    private final List<Observation.Context> stopped = new CopyOnWriteArrayList<>();
    private final ObservationRegistry observations = ObservationRegistry.create();

    @AfterEach
    void close() {
        fixture.close();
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
                fixture.keep(Rdma.builder().observationRegistry(observations).build()));
    }

    private static String tag(Observation.Context context, String key) {
        return context.getLowCardinalityKeyValue(key).getValue();
    }

    @Test
    void connectsAndFlushesAreObservedInTheSubscribersContext() {
        RdmaClient client = observedClient();
        Region region = fixture.region(fixture.serverSide, 64);
        Listener listener = fixture.listen(fixture.server()
                .handle(c -> c.expose("r", region, Access.values()).then(c.onDispose())));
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
            assertThat(tag(context, "transport"))
                    .isEqualTo(TestTransport.transport().toString());
        });
    }

    @Test
    @SuppressWarnings("unchecked")
    void theTraceContextCrossesWithARequest() {
        RdmaClient client = observedClient();
        observations.observationConfig().observationHandler(new ObservationHandler<>() {
            @Override
            public boolean supportsContext(Observation.Context context) {
                return true;
            }

            @Override
            public void onStart(Observation.Context context) {
                if (context instanceof SenderContext<?>) {
                    SenderContext<Object> sender = (SenderContext<Object>) context;
                    sender.getSetter().set(sender.getCarrier(), "traceparent", "x".repeat(900));
                } else if (context instanceof ReceiverContext<?>) {
                    ReceiverContext<Object> receiver = (ReceiverContext<Object>) context;
                    context.put("found", receiver.getGetter().get(receiver.getCarrier(), "traceparent"));
                }
            }
        });
        Rdma serverSide =
                fixture.keep(Rdma.builder().observationRegistry(observations).build());
        Listener listener = fixture.listen(Unhurried.server(serverSide)
                .handle(c -> c.respond(request -> Mono.deferContextual(
                        context -> Mono.just(Message.of(context.<Observation>get("micrometer.observation")
                                .getContext()
                                .<String>getRequired("found")))))));
        Observation parent = Observation.start("parent", observations);

        Message reply = await(fixture.keep(client.requester(listener.address()))
                .request(Message.of(""))
                .contextWrite(Context.of("micrometer.observation", parent)));

        assertThat(reply.asString()).isEqualTo("x".repeat(900));
        eventually("all have stopped", () -> stopped.size() == 3);
        assertThat(stopped)
                .extracting(context -> context.getName() + " " + (context.getParentObservation() == parent))
                .containsExactlyInAnyOrder("rdma.connect false", "rdma.respond false", "rdma.request true");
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
        Rdma rdma = fixture.keep(
                Rdma.builder().meterRegistry(registry).latencyHistograms(true).build());
        ConnectionFixture.Pair pair = fixture.pair(fixture.server(), Unhurried.client(rdma));
        await(fixture.share(pair, 64)
                .remote()
                .fetchAndAdd(0, 1)
                .repeat(2)
                .then(pair.server().send(Message.of("a"))));

        Timer timer =
                registry.get("rdma.latency").tag("operation", "fetch_and_add").timer();
        assertThat(timer.count()).isEqualTo(3);
        assertThat(timer.totalTime(TimeUnit.NANOSECONDS)).isPositive();
        assertThat(fixture.meters.find("rdma.latency").meters()).isEmpty();
        rdma.dispose();
        await(rdma.onDispose());
        assertThat(registry.getMeters()).isEmpty();
    }

    @Test
    void aBlockedPollerShowsAndASleepingOneDoesNot() {
        Scheduler poller = fixture.pair().client().scheduler();
        Checks.awaitSleep(poller);
        assertThat(fixture.clientSide.status().connections()).containsEntry(TestTransport.transport(), 1L);
        eventually(
                "a sleeper has no lag",
                () -> fixture.clientSide.status().pollerLag().isZero());
        long before = fixture.meter("rdma.poller.blocked");

        Runnable resume = fixture.pause(poller);
        eventually("the lag grows", () -> fixture.meter("rdma.poller.lag") >= 1);
        resume.run();

        eventually("the time is counted", () -> fixture.meter("rdma.poller.blocked") > before);
        eventually("the lag is gone", () -> fixture.meter("rdma.poller.lag") == 0);
    }

    @Test
    void whatAStalledSenderHoldsShows() {
        ConnectionFixture.Pair pair = fixture.pair(fixture.server().receiveWindow(4096), fixture.client());
        CompletableFuture<Void> sent =
                pair.client().send(Message.wrap(new byte[50_000])).toFuture();
        eventually("the sender stalls", () -> fixture.meter("rdma.credit.stalls", "credit", "window") > 0);
        assertThat(fixture.meter("rdma.connections.pending")).isEqualTo(50_000);

        await(pair.server().receive().next());
        await(sent);
        eventually("nothing waits", () -> fixture.meter("rdma.connections.pending") == 0);
    }
}
