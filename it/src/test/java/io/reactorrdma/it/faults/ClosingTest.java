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
import io.reactorrdma.it.support.Rig;
import io.reactorrdma.it.support.Watched;
import io.reactorrdma.memory.Region;
import io.reactorrdma.testing.Unhurried;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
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
    void anEndpointThatIsNewConnectingOrFailedCanBeDisposedTwice() {
        CompletableFuture<Endpoint> asked = new CompletableFuture<>();
        Listener silent = rig.listen(rig.server().handleEndpoint(endpoint -> {
            asked.complete(endpoint);
            return endpoint.onDispose();
        }));
        Region inbox = rig.region(rig.clientSide, 64);

        Endpoint fresh = await(rig.client().endpoint(silent.address()));
        Watched<?> posted = Watched.of(fresh.receive(inbox));
        disposeTwice(fresh);
        assertThat(posted.await().error()).isInstanceOf(RdmaException.class);

        Endpoint connecting = await(rig.client().endpoint(silent.address()));
        Watched<?> handshake = Watched.of(connecting.connect(NONE));
        await(asked);
        disposeTwice(connecting);
        disposeTwice(await(asked));
        assertThat(handshake.await().error()).isInstanceOf(RdmaException.class);

        Listener rejecting = rig.listen(rig.server().handleEndpoint(endpoint -> endpoint.reject(NONE)));
        Endpoint failed = await(rig.client().endpoint(rejecting.address()));
        failure(ConnectFailedException.class, failed.connect(NONE));
        disposeTwice(failed);
    }

    @Test
    void anRdmaDisposedAtAnyMomentOfAConnectEndsItsSubscriber() {
        Listener listener = echoServer();
        for (int round = 0; round < 20; round++) {
            Rdma rdma = Rdma.builder().build();
            Watched<Connection> connect = Watched.of(Unhurried.client(rdma).connect(listener.address()));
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
        assertEchoes(rig.connect(listener));
    }

    @Test
    void twoThreadsCloseAndDisposeWhileAThirdPosts() {
        for (int round = 0; round < 24; round++) {
            Rig.Pair pair = rig.pair();
            Rig.Shared shared = rig.share(pair, 100_000);
            Region local = rig.region(rig.clientSide, 100_000);
            List<Watched<?>> all = new ArrayList<>(List.of(
                    Watched.of(pair.server().receive()),
                    Watched.of(pair.client().receive())));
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
                all.add(Watched.of(shared.remote().write(0, local)));
                all.add(Watched.of(pair.client().send(Message.of(local))));
                all.add(Watched.of(shared.remote().fetchAndAdd(0, 1)));
            }
            closers.forEach(Checks::await);

            await(pair.client().onDispose().and(pair.server().onDispose()));
            assertThat(all).allSatisfy(watched -> assertEndedCleanly(watched.await()));
            await(local.idle());
        }
    }

    private static void assertEndedCleanly(Watched<?> watched) {
        if (watched.error() != null) {
            assertThat(watched.error()).isInstanceOf(RdmaException.class);
        }
    }

    @Test
    void aSubscriberClosesEverythingThatItIsCalledFrom() {
        Rig.Pair pair = rig.pair();
        Rig.Shared shared = rig.share(pair, 64);
        Region local = rig.region(rig.clientSide, 64);
        Runnable resume = rig.pause(pair.client().scheduler());
        List<Watched<?>> all = new ArrayList<>();
        all.add(Watched.of(pair.client().receive()));
        for (int i = 0; i < 300; i++) {
            all.add(Watched.of(shared.remote().read(0, local).doFinally(signal -> {
                local.close();
                pair.client().close().onErrorComplete().subscribe();
                pair.client().dispose();
                rig.clientSide.dispose();
            })));
        }
        resume.run();

        await(rig.clientSide.onDispose().and(pair.server().onDispose()));
        assertThat(all).allSatisfy(watched -> assertEndedCleanly(watched.await()));
    }
}
