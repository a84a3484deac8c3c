package io.reactorrdma.it.scenarios;

import static io.reactorrdma.it.support.Checks.await;
import static io.reactorrdma.it.support.Checks.bytesOf;
import static io.reactorrdma.it.support.Checks.failure;
import static io.reactorrdma.it.support.Checks.pattern;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.reactorrdma.Rdma;
import io.reactorrdma.RdmaServer;
import io.reactorrdma.endpoint.Completion;
import io.reactorrdma.endpoint.Endpoint;
import io.reactorrdma.endpoint.EndpointGroup;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.endpoint.Window;
import io.reactorrdma.error.InvalidStateException;
import io.reactorrdma.error.LimitException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.error.UnsupportedException;
import io.reactorrdma.it.support.Checks;
import io.reactorrdma.it.support.TestTransport;
import io.reactorrdma.memory.Access;
import io.reactorrdma.memory.Region;
import io.reactorrdma.testing.Unhurried;
import java.lang.annotation.Target;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Endpoints, after libfabric's functional tests. */
@Tag("endpoints")
class EndpointsTest extends Scenario {
    private static final boolean HAS_SHARED_RECEIVES =
            TestTransport.transport() == Transport.SHM || TestTransport.transport() == Transport.VERBS;

    @Test
    void severalEndpointsShareOneReceiveQueueAndEachMessageNamesItsEndpoint() {
        EndpointGroup group = fixture.keep(fixture.serverSide.endpointGroup(EndpointGroup.Shared.RECEIVES));
        if (!HAS_SHARED_RECEIVES) {
            var address = fixture.listen(fixture.server()).address();
            failure(UnsupportedException.class, fixture.client().group(group).endpoint(address));
            return;
        }
        Region inbox = region(300);
        Region data = region(301);
        CompletableFuture<Completion> received = group.receive(inbox).toFuture();
        List<Ends> all = Stream.generate(() -> connected(fixture.server().group(group), fixture.client()))
                .limit(5)
                .toList();
        for (int round = 0; round < ROUNDS; round++) {
            data.put(0, pattern(round, 300));
            await(all.get(round % 5).client().send(data.slice(0, 300)));

            assertThat(await(received).endpoint())
                    .containsSame(all.get(round % 5).server());
            assertThat(bytesOf(inbox)).isEqualTo(pattern(round, 300));
            received = group.receive(inbox).toFuture();
        }
        failure(InvalidStateException.class, all.get(0).server().receive(inbox));

        all.get(0).client().send(data).onErrorComplete().subscribe();
        failure(RdmaException.class, received);
        await(all.get(0).server().onDispose());

        CompletableFuture<Void> late =
                all.get(1).client().send(data.slice(0, 1)).toFuture();
        assertThat(await(group.receive(inbox)).endpoint())
                .containsSame(all.get(1).server());
        await(late);
        received = group.receive(inbox).toFuture();
        group.dispose();
        failure(RdmaException.class, received);
        await(all.get(1).server().onDispose());
    }

    @Test
    void postingPastAFullSendQueueLosesAndRepeatsNothing() {
        Ends ends = connected(fixture.server(), fixture.client().queueDepth(4));
        int count = 120;
        Region source = fixture.region(fixture.serverSide, pattern(1, 8 * count));
        Region target = region(8 * count);
        Flux<Completion> receives =
                Flux.range(0, count).flatMap(i -> ends.server().receive(target.slice(8L * i, 8)));

        await(Mono.when(
                receives, Flux.range(0, count).flatMap(i -> ends.client().send(source.slice(8L * i, 8)))));

        assertThat(bytesOf(target)).isEqualTo(pattern(1, 8 * count));
        assertThat(fixture.meter("rdma.operations", "operation", "send")).isEqualTo(count);
        failure(
                LimitException.class,
                ends.client().batch().send().send().send().send().send().execute());
    }

    @Test
    void aSenderOverrunsAReceiverThatHasPostedNothingYet() {
        Ends ends = connected();
        Region source = fixture.region(fixture.serverSide, pattern(1, ROUNDS));
        CompletableFuture<Void> sent = Flux.range(0, ROUNDS)
                .flatMap(i -> i % 2 == 0
                        ? ends.client().send(source.slice(0, i))
                        : ends.client().sendWithImmediate(source.slice(0, i), i))
                .then()
                .toFuture();
        Region inbox = region(ROUNDS);
        for (int i = 0; i < ROUNDS; i++) {
            Completion got = await(ends.server().receive(inbox));
            assertThat(bytesOf(inbox.slice(0, got.length()))).isEqualTo(bytesOf(source.slice(0, i)));
            assertThat(got.immediate().orElse(0)).isEqualTo(i % 2 * i);
        }
        await(sent);
    }

    @Test
    void immediatesArriveUnchangedAndAMessageWithoutOneSaysSo() {
        Ends ends = connected();
        Region data = region(1);
        for (int immediate : new int[] {0x80000000, 0x81020304, 0, -1}) {
            CompletableFuture<Completion> received =
                    ends.server().receive(region(1)).toFuture();
            await(ends.client().sendWithImmediate(data, immediate));
            assertThat(await(received).immediate()).hasValue(immediate);
            assertThat(await(received).isRemoteWrite()).isFalse();
        }
        CompletableFuture<Completion> received =
                ends.server().receive(region(1)).toFuture();
        await(ends.client().send(data));
        assertThat(await(received).immediate()).isEmpty();
    }

    /** The owner exposes memory and sends its key, which this returns as the other end has received it. */
    private Target exchangeKey(Endpoint owner, Endpoint other, Region memory, Region notes) {
        Window window = await(owner.expose(memory, Access.WRITE));
        notes.putLong(0, window.address());
        notes.putLong(8, window.key());
        await(Mono.when(other.receive(notes.slice(16, 16)), owner.send(notes.slice(0, 16))));
        return new Target(memory, notes.getLong(16), notes.getLong(24));
    }

    /** Writes, and returns once the owner has learned of it from a completion. */
    private static void greet(Ends ends, Target target, Region greeting) {
        Endpoint.Batch write = ends.client().batch().write(target.address(), target.key(), greeting);
        boolean direct = ends.client().capabilities().isNative(Verb.WRITE_WITH_IMMEDIATE);
        await(Mono.when(
                ends.server().receive(List.of()),
                (direct ? write.withImmediate(1) : write.send().fenced()).execute()));
    }

    @Test
    void aGreetingIsWrittenThroughAnExchangedKeyAndNoticedByACompletion() {
        Ends ends = connected();
        Target target = exchangeKey(ends.server(), ends.client(), region(50), region(32));

        greet(ends, target, fixture.region(fixture.serverSide, pattern(1, 50)));

        assertThat(bytesOf(target.memory())).isEqualTo(pattern(1, 50));
    }

    @Test
    void windowsOfInlineSendsAreAcknowledgedAndNeedNoRegistration() {
        Ends ends = connected();
        int size = Math.min(ends.client().maxInlineBytes(), 64);
        Region inbox = region(8 * 64);
        Region source = region(1 << 20);
        for (int round = 0; round < ROUNDS; round++) {
            source.put(0, pattern(round, 8 * size));
            Endpoint.Batch window = ends.client().batch();
            for (int i = 0; i < 8; i++) {
                window = window.send(source.slice((long) i * size, size)).inline();
            }
            Mono<?> acknowledge = Flux.range(0, 8)
                    .flatMap(i -> ends.server().receive(inbox.slice((long) i * size, size)))
                    .then(ends.server().batch().send().execute());

            await(Mono.when(ends.client().receive(List.of()), acknowledge, window.execute()));

            assertThat(bytesOf(inbox.slice(0, 8L * size))).isEqualTo(pattern(round, 8 * size));
        }
        assertThat(size).isPositive();
        assertThat(fixture.meter("rdma.memory.registered")).isLessThan(source.length());
        failure(
                LimitException.class,
                ends.client().batch().send(source.slice(0, 1000)).inline().execute());
    }

    @ParameterizedTest
    @CsvSource({"true, 1", "false, 1", "true, 3", "false, 3"})
    void manyEndpointsRenewTheirRegionsAndOldKeysFail(boolean sharedCompletions, int pollers) {
        Rdma rdma = fixture.keep(Rdma.builder().pollers(pollers).build());
        EndpointGroup group = rdma.endpointGroup(EndpointGroup.Shared.COMPLETIONS);
        List<Completion> entries = new CopyOnWriteArrayList<>();
        group.completions().subscribe(entries::add);
        RdmaServer server = Unhurried.server(rdma);
        List<Ends> all = Stream.generate(
                        () -> connected(sharedCompletions ? server.group(group) : server, Unhurried.client(rdma)))
                .limit(4)
                .toList();
        Region notes = rdma.allocate(32);
        Region greeting = rdma.allocate(100);
        List<Target> targets = new ArrayList<>();
        for (int round = 0; round < 3; round++) {
            targets.clear();
            all.forEach(ends -> targets.add(exchangeKey(ends.server(), ends.client(), rdma.allocate(100), notes)));
            for (int i = 0; i < all.size(); i++) {
                greeting.put(0, pattern(10L * round + i, 100));
                greet(all.get(i), targets.get(i), greeting);
            }
            for (int i = 0; i < all.size(); i++) {
                assertThat(bytesOf(targets.get(i).memory())).isEqualTo(pattern(10L * round + i, 100));
                targets.get(i).memory().close();
                await(targets.get(i).memory().idle());
            }
        }
        for (int i = 0; i < all.size(); i++) {
            Endpoint owner = all.get(i).server();
            assertThat(entries)
                    .filteredOn(entry -> entry.endpoint().orElseThrow() == owner)
                    .hasSize(sharedCompletions ? 6 : 0);
            Target old = targets.get(i);
            Target fresh = exchangeKey(owner, all.get(i).client(), rdma.allocate(100), notes);

            failure(RdmaException.class, all.get(i).client().write(fresh.address(), old.key(), greeting));

            assertThat(bytesOf(fresh.memory())).containsOnly(0);
        }
    }

    @Test
    void oneEndpointsKeyIsNoGoodOnAnother() {
        assumeTrue(TestTransport.transport() != Transport.FABRIC, "any peer that learns a key can use it");
        Ends first = connected();
        Ends second = connected();
        Target target = target(first, 100);
        Region greeting = fixture.region(fixture.serverSide, pattern(1, 100));

        failure(RdmaException.class, second.client().write(target.address(), target.key(), greeting));

        assertThat(bytesOf(target.memory())).containsOnly(0);
        greet(first, target, greeting);
        assertThat(bytesOf(target.memory())).isEqualTo(pattern(1, 100));
    }

    /** This is the limit that docs/security.md states for a libfabric domain. */
    @Test
    void onLibfabricsTcpAKeyWorksFromAnyEndpointThatLearnsIt() {
        assumeTrue(TestTransport.provider().equals("tcp"), "it takes that provider");
        Ends first = connected();
        Ends second = connected();
        Target target = target(first, 100);

        greet(second, target, fixture.region(fixture.serverSide, pattern(1, 100)));

        assertThat(bytesOf(target.memory())).isEqualTo(pattern(1, 100));
    }

    @Test
    void aFullReceiveQueueIsRefilledFromItsCompletions() {
        Ends ends = connected(fixture.server().queueDepth(1), fixture.client());
        Region inbox = region(8);
        CompletableFuture<Long> refilled = ends.server()
                .completions()
                .take(ROUNDS, false)
                .flatMap(entry -> ends.server().receive(inbox))
                .count()
                .toFuture();
        ends.server().receive(inbox).subscribe();

        ends.client().send(region(8)).repeat(ROUNDS).onErrorComplete().subscribe();

        assertThat(await(refilled)).isEqualTo(ROUNDS);
    }

    @Test
    void aGroupsCompletionsEndBehindTheFailuresThatDisposingItCauses() {
        EndpointGroup group = fixture.keep(fixture.serverSide.endpointGroup(EndpointGroup.Shared.COMPLETIONS));
        CompletableFuture<List<Completion>> entries =
                group.completions().collectList().toFuture();
        Ends ends = connected(fixture.server().group(group), fixture.client());
        ends.server().receive(region(8)).onErrorComplete().subscribe();
        await(Mono.when(
                ends.client().receive(List.of()), ends.server().batch().send().execute()));

        group.dispose();

        assertThat(await(entries)).extracting(Completion::verb).containsExactly(Verb.SEND, Verb.RECEIVE);
    }

    private EndpointGroup sharingReceives() {
        assumeTrue(HAS_SHARED_RECEIVES, "it has no shared receive queues");
        return fixture.keep(fixture.serverSide.endpointGroup(EndpointGroup.Shared.RECEIVES));
    }

    @Test
    void theFirstMessageThroughASharedQueueCanBeAnsweredAtOnce() {
        EndpointGroup group = sharingReceives();
        Region data = region(8);
        var listener = fixture.listen(fixture.server()
                .group(group)
                .handleEndpoint(member -> member.accept(NONE).then(member.onDispose())));
        for (int round = 0; round < 20; round++) {
            CompletableFuture<Void> answered = group.receive(data)
                    .flatMap(got -> got.endpoint().orElseThrow().send(data))
                    .toFuture();
            Endpoint client = fixture.keep(await(fixture.client().endpoint(listener.address())));
            Region own = fixture.region(fixture.clientSide, pattern(round, 8));
            CompletableFuture<Completion> answer = client.receive(own).toFuture();

            await(client.connect(NONE).then(client.send(own)));

            await(answered);
            assertThat(await(answer).length()).isEqualTo(8);
        }
    }

    @Test
    void aBusyMemberLeavesSomeOfTheSharedReceivesToTheOthers() {
        assumeTrue(TestTransport.transport() == Transport.SHM, "on a device, it is the senders' retries that decide");
        EndpointGroup group = sharingReceives();
        List<Ends> all = Stream.generate(() -> connected(fixture.server().group(group), fixture.client()))
                .limit(3)
                .toList();
        Region data = region(8);
        for (Ends ends : all) {
            Flux.range(0, 10)
                    .flatMap(i -> ends.client().send(data))
                    .onErrorComplete()
                    .subscribe();
            Checks.awaitIteration(ends.client().scheduler());
        }

        assertThat(await(group.receive(region(8)).repeat(5).collectList()))
                .extracting(got -> got.endpoint().orElseThrow())
                .containsAll(all.stream().map(Ends::server).toList());
    }
}
