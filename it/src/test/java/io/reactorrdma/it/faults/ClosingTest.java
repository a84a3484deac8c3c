package io.reactorrdma.it.faults;

import static io.reactorrdma.it.support.Checks.await;
import static io.reactorrdma.it.support.Checks.failure;
import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.Listener;
import io.reactorrdma.Rdma;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Message;
import io.reactorrdma.endpoint.Endpoint;
import io.reactorrdma.error.ConnectFailedException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.it.support.Checks;
import io.reactorrdma.it.support.ConnectionFixture;
import io.reactorrdma.it.support.RecordingSubscriber;
import io.reactorrdma.memory.Region;
import io.reactorrdma.testing.Unhurried;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Closing, in every state and from everywhere. */
class ClosingTest extends Fault {
    private static final byte[] NONE = {};

    private static void disposeTwice(Endpoint endpoint) {
        endpoint.dispose();
        endpoint.dispose();
        await(endpoint.onDispose());
    }

    @Test
    @Tag("endpoints")
    void anEndpointThatIsNewConnectingOrFailedCanBeDisposedTwice() {
        CompletableFuture<Endpoint> asked = new CompletableFuture<>();
        Listener silent = fixture.listen(fixture.server().handleEndpoint(endpoint -> {
            asked.complete(endpoint);
            return endpoint.onDispose();
        }));
        Region inbox = fixture.region(fixture.clientSide, 64);

        Endpoint fresh = await(fixture.client().endpoint(silent.address()));
        RecordingSubscriber<?> posted = RecordingSubscriber.of(fresh.receive(inbox));
        disposeTwice(fresh);
        assertThat(posted.await().error()).isInstanceOf(RdmaException.class);

        Endpoint connecting = await(fixture.client().endpoint(silent.address()));
        RecordingSubscriber<?> handshake = RecordingSubscriber.of(connecting.connect(NONE));
        await(asked);
        disposeTwice(connecting);
        disposeTwice(await(asked));
        assertThat(handshake.await().error()).isInstanceOf(RdmaException.class);

        Listener rejecting = fixture.listen(fixture.server().handleEndpoint(endpoint -> endpoint.reject(NONE)));
        Endpoint failed = await(fixture.client().endpoint(rejecting.address()));
        failure(ConnectFailedException.class, failed.connect(NONE));
        disposeTwice(failed);
    }

    @Test
    void anRdmaDisposedAtAnyMomentOfAConnectEndsItsSubscriber() {
        Listener listener = echoServer();
        for (int round = 0; round < 20; round++) {
            Rdma rdma = Rdma.builder().build();
            RecordingSubscriber<Connection> connect =
                    RecordingSubscriber.of(Unhurried.client(rdma).connect(listener.address()));
            LockSupport.parkNanos(50_000L * round * round);
            rdma.dispose();
            rdma.dispose();

            await(rdma.onDispose());
            if (connect.await().error() == null) {
                await(connect.value().onDispose());
            } else {
                assertThat(connect.error()).isInstanceOf(RdmaException.class);
            }
        }
        assertEchoes(fixture.connect(listener));
    }

    @Test
    void twoThreadsCloseAndDisposeWhileAThirdPosts() {
        for (int round = 0; round < 24; round++) {
            ConnectionFixture.Pair pair = fixture.pair();
            ConnectionFixture.Shared shared = fixture.share(pair, 100_000);
            Region local = fixture.region(fixture.clientSide, 100_000);
            List<RecordingSubscriber<?>> all = new ArrayList<>(List.of(
                    RecordingSubscriber.of(pair.server().receive()),
                    RecordingSubscriber.of(pair.client().receive())));
            List<Runnable> endings = List.of(
                    pair.client()::dispose,
                    pair.server()::dispose,
                    () -> pair.client().close().onErrorComplete().subscribe(),
                    () -> pair.server().close().onErrorComplete().subscribe(),
                    shared.region()::close,
                    local::close);
            List<CompletableFuture<Void>> closers = new ArrayList<>();
            for (int i = 0; i < 60; i++) {
                if (i == round) {
                    closers.add(CompletableFuture.runAsync(endings.get(round % 4), task -> new Thread(task).start()));
                    closers.add(CompletableFuture.runAsync(endings.get(round / 4), task -> new Thread(task).start()));
                }
                all.add(RecordingSubscriber.of(shared.remote().write(0, local)));
                all.add(RecordingSubscriber.of(pair.client().send(Message.of(local))));
                all.add(RecordingSubscriber.of(shared.remote().fetchAndAdd(0, 1)));
            }
            closers.forEach(Checks::await);

            await(pair.client().onDispose().and(pair.server().onDispose()));
            assertThat(all).allSatisfy(watched -> assertEndedCleanly(watched.await()));
            await(local.idle());
        }
    }

    private static void assertEndedCleanly(RecordingSubscriber<?> watched) {
        if (watched.error() != null) {
            assertThat(watched.error()).isInstanceOf(RdmaException.class);
        }
    }

    @Test
    void aSubscriberClosesEverythingThatItIsCalledFrom() {
        ConnectionFixture.Pair pair = fixture.pair();
        ConnectionFixture.Shared shared = fixture.share(pair, 64);
        Region local = fixture.region(fixture.clientSide, 64);
        Runnable resume = fixture.pause(pair.client().scheduler());
        List<RecordingSubscriber<?>> all = new ArrayList<>();
        all.add(RecordingSubscriber.of(pair.client().receive()));
        for (int i = 0; i < 300; i++) {
            all.add(RecordingSubscriber.of(shared.remote().read(0, local).doFinally(signal -> {
                local.close();
                pair.client().close().onErrorComplete().subscribe();
                pair.client().dispose();
                fixture.clientSide.dispose();
            })));
        }
        resume.run();

        await(fixture.clientSide.onDispose().and(pair.server().onDispose()));
        assertThat(all).allSatisfy(watched -> assertEndedCleanly(watched.await()));
    }
}
