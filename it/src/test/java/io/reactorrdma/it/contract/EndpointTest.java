package io.reactorrdma.it.contract;

import static io.reactorrdma.it.support.Checks.await;
import static io.reactorrdma.it.support.Checks.bytesOf;
import static io.reactorrdma.it.support.Checks.failure;
import static io.reactorrdma.it.support.Checks.pattern;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeFalse;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.reactorrdma.Listener;
import io.reactorrdma.RdmaServer;
import io.reactorrdma.endpoint.Completion;
import io.reactorrdma.endpoint.Endpoint;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.endpoint.Window;
import io.reactorrdma.error.AccessException;
import io.reactorrdma.error.ConnectFailedException;
import io.reactorrdma.error.ConnectionClosedException;
import io.reactorrdma.error.InvalidArgumentException;
import io.reactorrdma.error.InvalidStateException;
import io.reactorrdma.error.LimitException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.error.UnsupportedException;
import io.reactorrdma.it.support.Checks;
import io.reactorrdma.it.support.TestTransport;
import io.reactorrdma.memory.Access;
import io.reactorrdma.memory.Flush;
import io.reactorrdma.memory.Region;
import io.reactorrdma.memory.Slice;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.test.StepVerifier;

@Tag("endpoints")
class EndpointTest extends Contract {
    private static final byte[] NONE = {};

    private CompletableFuture<Void> connecting;

    private record Ends(Endpoint server, Endpoint client) {}

    /** Returns endpoints that are not connected yet; the server's has its request. */
    private Ends requested(RdmaServer server, byte[] privateData) {
        CompletableFuture<Endpoint> accepted = new CompletableFuture<>();
        Listener listener = fixture.listen(server.handleEndpoint(endpoint -> {
            accepted.complete(endpoint);
            return endpoint.onDispose();
        }));
        Endpoint client = fixture.keep(await(fixture.client().endpoint(listener.address())));
        failure(InvalidStateException.class, client.send(fixture.region(fixture.clientSide, 1)));
        connecting = client.connect(privateData).toFuture();
        return new Ends(await(accepted), client);
    }

    private Ends connected() {
        Ends ends = requested(fixture.server(), NONE);
        await(ends.server.accept(NONE));
        await(connecting);
        return ends;
    }

    /** Returns a window on the server, or null after checking that a transport without them refuses. */
    private Window expose(Ends ends, Slice memory, Access... rights) {
        if (ends.server.capabilities().isNative(Verb.EXPOSE)) {
            return await(ends.server.expose(memory, rights));
        }
        failure(UnsupportedException.class, ends.server.expose(memory, rights));
        return null;
    }

    /** Runs an operation if it is native, and else checks that it is refused. */
    private static boolean ran(Endpoint endpoint, Verb verb, Mono<?> operation) {
        if (endpoint.capabilities().isNative(verb)) {
            await(operation);
            return true;
        }
        failure(UnsupportedException.class, operation);
        return false;
    }

    @Test
    void privateDataTravelsBothWaysAndReceivesMayPrecedeTheAccept() {
        Ends ends = requested(fixture.server(), pattern(1, 56));
        assertThat(ends.server.privateData()).startsWith(pattern(1, 56));
        Region inbox = fixture.region(fixture.serverSide, 10);
        CompletableFuture<Completion> received = ends.server.receive(inbox).toFuture();
        Checks.awaitIteration(ends.server.scheduler());
        failure(LimitException.class, ends.server.accept(new byte[197]));
        await(ends.server.accept(pattern(2, 196)));
        await(connecting);
        assertThat(ends.client.privateData()).startsWith(pattern(2, 196));

        await(ends.client.send(fixture.region(fixture.clientSide, pattern(3, 7))));
        assertThat(await(received).length()).isEqualTo(7);
        assertThat(await(received).immediate()).isEmpty();
        assertThat(bytesOf(inbox)).startsWith(pattern(3, 7));
        failure(InvalidStateException.class, ends.client.connect(NONE));
    }

    @Test
    void aRejectCarriesItsPrivateData() {
        Ends ends = requested(fixture.server(), NONE);
        await(ends.server.reject(pattern(4, 148)));
        assertThat(failure(ConnectFailedException.class, connecting).privateData())
                .startsWith(pattern(4, 148));
        await(ends.client.onDispose());
    }

    @Test
    void sendsOfAnyLengthWaitForReceivesThatComeLate() {
        assumeFalse(TestTransport.isIwarp(), "a send that finds no receive ends the endpoint, as the next test shows");
        Ends ends = connected();
        int[] lengths = {0, 1, 112, 113, 220, 221, 5000, 700_000};
        Mono<Void> sends = Flux.range(0, lengths.length)
                .flatMap(i -> ends.client.send(fixture.region(fixture.clientSide, pattern(i, lengths[i]))))
                .then();
        CompletableFuture<Void> sent = sends.toFuture();
        Region inbox = fixture.region(fixture.serverSide, 700_000);
        for (int i = 0; i < lengths.length; i++) {
            Completion completion = await(ends.server.receive(inbox));
            Checks.assertSame(bytesOf(inbox.slice(0, completion.length())), pattern(i, lengths[i]));
        }
        await(sent);
    }

    @Test
    void onIwarpASendThatFindsNoReceiveEndsBothEndpoints() {
        assumeTrue(TestTransport.isIwarp(), "elsewhere it waits");
        Ends ends = connected();
        await(ends.client.send(fixture.region(fixture.clientSide, 8)).onErrorComplete());
        await(Mono.when(ends.client.onDispose(), ends.server.onDispose()));
        failure(InvalidStateException.class, ends.server.receive(fixture.region(fixture.serverSide, 8)));
    }

    @Test
    void moreSendsThanTheQueueHoldsAllArriveOnce() {
        assumeFalse(TestTransport.isIwarp(), "its sends run ahead of its receives");
        Ends ends = connected();
        int count = 400;
        Region source = fixture.region(fixture.clientSide, pattern(1, 8 * count));
        Region target = fixture.region(fixture.serverSide, 8 * count);
        Mono<Long> receives = Flux.range(0, count)
                .flatMap(i -> ends.server.receive(target.slice(8L * i, 8)), 64)
                .count()
                .subscribeOn(ends.server.scheduler());
        Flux<Void> sends = Flux.range(0, count).flatMap(i -> ends.client.send(source.slice(8L * i, 8)), count);
        await(Mono.when(receives, sends));
        Checks.assertSame(bytesOf(target), pattern(1, 8 * count));
    }

    @Test
    void aFullReceiveQueueRefusesAndThosePostedStillWork() {
        Ends ends = requested(fixture.server().queueDepth(2), NONE);
        Region inbox = fixture.region(fixture.serverSide, 8);
        CompletableFuture<Long> posted = ends.server
                .receive(inbox)
                .mergeWith(ends.server.receive(inbox))
                .count()
                .toFuture();
        assertThat(failure(LimitException.class, ends.server.receive(inbox))).hasMessageContaining("full");
        await(ends.server.accept(NONE));
        await(connecting);
        await(ends.client.send(fixture.region(fixture.clientSide, 8)).repeat(1).then());
        assertThat(await(posted)).isEqualTo(2);
    }

    @Test
    void oneSidedOperationsWorkOnAnAddressAndAKeyOrAreRefused() {
        Ends ends = connected();
        Region memory = fixture.region(fixture.serverSide, 64);
        Window window = expose(ends, memory, Access.READ, Access.WRITE);
        if (window == null) {
            return;
        }
        long at = window.address();
        Region local = fixture.region(fixture.clientSide, pattern(1, 64));
        await(ends.client.write(at + 16, window.key(), local.slice(0, 48)));
        await(ends.client.read(at + 16, window.key(), local.slice(16, 48)));
        assertThat(bytesOf(local.slice(16, 48))).isEqualTo(pattern(1, 48));

        CompletableFuture<Completion> signal =
                ends.server.receive(memory.slice(0, 0)).toFuture();
        Checks.awaitIteration(ends.server.scheduler());
        if (ran(
                ends.client,
                Verb.WRITE_WITH_IMMEDIATE,
                ends.client.writeWithImmediate(at, window.key(), local.slice(0, 4), 0x81020304))) {
            assertThat(await(signal).immediate()).hasValue(0x81020304);
            assertThat(await(signal).isRemoteWrite()).isTrue();
            assertThat(memory.getInt(0)).isEqualTo(local.getInt(0));
        }
        if (ran(ends.client, Verb.ATOMIC_WRITE, ends.client.atomicWrite(at + 8, window.key(), 77))) {
            assertThat(memory.getLongAcquire(8)).isEqualTo(77);
        }
        ran(ends.client, Verb.FLUSH, ends.client.flush(at, window.key(), 64, Flush.VISIBLE));
    }

    @Test
    void atomicsWorkOnMemoryThatSuitsTheTransportOrAreRefused() {
        Ends ends = connected();
        if (!ends.client.capabilities().isNative(Verb.FETCH_AND_ADD)) {
            failure(UnsupportedException.class, ends.client.fetchAndAdd(0, 0, 1));
            return;
        }
        Region.Atomics kind = TestTransport.transport() == Transport.VERBS ? Region.Atomics.DEVICE : Region.Atomics.CPU;
        Window window = expose(ends, fixture.keepRegion(fixture.serverSide.allocate(8, kind)), Access.ATOMIC);
        if (window != null) {
            failure(AccessException.class, ends.client.fetchAndAdd(window.address() + 1, window.key(), 1));
            assertThat(await(ends.client.fetchAndAdd(window.address(), window.key(), 0x0102)))
                    .isZero();
            assertThat(await(ends.client.compareAndSwap(window.address(), window.key(), 0x0102, 5)))
                    .isEqualTo(0x0102);
            assertThat(await(ends.client.compareAndSwap(window.address(), window.key(), 0, 6)))
                    .isEqualTo(5);
        }
    }

    private enum Trespass {
        WITHOUT_THE_RIGHT,
        PAST_THE_END,
        AFTER_INVALIDATION,
        WITH_A_KEY_NEVER_GIVEN,
        FROM_ANOTHER_ENDPOINT
    }

    @ParameterizedTest
    @EnumSource(Trespass.class)
    void theTransportItselfRefusesAWrite(Trespass how) {
        assumeFalse(
                how == Trespass.FROM_ANOTHER_ENDPOINT && TestTransport.sharesKeys(),
                "a key works from any endpoint, as EndpointsTest shows");
        Ends ends = connected();
        Region memory = fixture.region(fixture.serverSide, 64);
        Window window =
                expose(ends, memory.slice(0, 32), how == Trespass.WITHOUT_THE_RIGHT ? Access.READ : Access.WRITE);
        if (window == null) {
            return;
        }
        if (how == Trespass.AFTER_INVALIDATION) {
            await(window.revoke());
        }
        Endpoint writer = how == Trespass.FROM_ANOTHER_ENDPOINT ? connected().client : ends.client;
        Region data = fixture.region(fixture.clientSide, pattern(1, 8));
        long address = window.address() + (how == Trespass.PAST_THE_END ? 25 : 0);

        long key = window.key() + (how == Trespass.WITH_A_KEY_NEVER_GIVEN ? 1 : 0);

        if (TestTransport.isIwarp()) {
            // The write completes when it has been sent, and the refusal is the end of the endpoint.
            await(writer.write(address, key, data).onErrorComplete().then(writer.onDispose()));
        } else {
            // On libfabric a refusal may come as a disconnect.
            boolean fabric = TestTransport.transport() == Transport.FABRIC;
            assertThat(failure(RdmaException.class, writer.write(address, key, data)))
                    .isInstanceOfAny(
                            AccessException.class, fabric ? ConnectionClosedException.class : AccessException.class);
        }
        assertThat(bytesOf(memory)).isEqualTo(new byte[64]);
        failure(InvalidStateException.class, writer.send(data));
        failure(InvalidStateException.class, writer.receive(data));
    }

    @Test
    void aReceiveThatIsTooShortFailsAndEndsTheEndpoint() {
        Ends ends = connected();
        Region memory = fixture.region(fixture.serverSide, 64);
        CompletableFuture<Completion> received =
                ends.server.receive(memory.slice(0, 8)).toFuture();
        Checks.awaitIteration(ends.server.scheduler());
        ends.client
                .send(fixture.region(fixture.clientSide, pattern(1, 64)))
                .onErrorComplete()
                .subscribe();
        assertThat(failure(RdmaException.class, received).outcome()).isEqualTo(RdmaException.Outcome.UNKNOWN);
        await(ends.client.onDispose());
        assertThat(bytesOf(memory.slice(8, 56))).isEqualTo(new byte[56]);
    }

    @Test
    void completionsEmitsEveryEntryAndPostingWaitsForItsDemand() {
        Ends ends = connected();
        Region inbox = fixture.region(fixture.serverSide, 8);
        Region data = fixture.region(fixture.clientSide, 5);
        CompletableFuture<List<Completion>> atServer = ends.server
                .completions()
                .takeUntil(entry -> entry.error().isPresent())
                .collectList()
                .toFuture();
        List<CompletableFuture<Completion>> receives = IntStream.range(0, 4)
                .mapToObj(i -> ends.server.receive(inbox).onErrorComplete().toFuture())
                .toList();
        List<CompletableFuture<Void>> sends = new ArrayList<>();

        StepVerifier.create(ends.client.completions(), 1)
                .then(() -> IntStream.range(0, 3)
                        .forEach(i -> sends.add(ends.client.send(data).toFuture())))
                .assertNext(entry -> {
                    assertThat(entry.verb()).isEqualTo(Verb.SEND);
                    assertThat(entry.slice()).containsSame(data);
                    assertThat(entry.length()).isEqualTo(5);
                })
                .then(() -> {
                    // Had the others been posted, they would have arrived and completed by now.
                    await(receives.get(0));
                    Stream.of(ends.client, ends.server, ends.client)
                            .forEach(end -> Checks.awaitIteration(end.scheduler()));
                    assertThat(receives.get(1)).isNotDone();
                    assertThat(fixture.meter("rdma.operations", "operation", "send"))
                            .isEqualTo(1);
                })
                .thenRequest(2)
                .expectNextCount(2)
                .then(() -> await(receives.get(2)))
                .then(ends.client::dispose)
                .expectComplete()
                .verify(Checks.TIMEOUT);

        sends.forEach(Checks::await);
        assertThat(await(atServer)).extracting(Completion::length).containsExactly(5L, 5L, 5L, 0L);
    }

    @Test
    void anEmptyBatchFails() {
        failure(InvalidArgumentException.class, connected().client.batch().execute());
    }
}
