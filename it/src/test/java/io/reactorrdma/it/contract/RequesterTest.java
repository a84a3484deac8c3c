package io.reactorrdma.it.contract;

import static io.reactorrdma.it.support.Checks.await;
import static io.reactorrdma.it.support.Checks.eventually;
import static io.reactorrdma.it.support.Checks.failure;
import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.Listener;
import io.reactorrdma.Requester;
import io.reactorrdma.connection.Message;
import io.reactorrdma.endpoint.Address;
import io.reactorrdma.error.ConnectFailedException;
import io.reactorrdma.error.ConnectionClosedException;
import io.reactorrdma.error.InvalidStateException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.it.support.Checks;
import io.reactorrdma.it.support.TestTransport;
import java.time.Duration;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.function.Function;
import java.util.function.IntFunction;
import org.junit.jupiter.api.Test;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** A client that outlives its servers. */
class RequesterTest extends Contract {
    private Listener serve(Object address, Function<Message, Mono<Message>> handler) {
        return fixture.keep(
                await(fixture.server().handle(c -> c.respond(handler)).bind(address.toString())));
    }

    @Test
    void aRollingRestartUnderLoadLosesNoRequestAndPerformsNoneTwice() {
        Queue<String> performed = new ConcurrentLinkedQueue<>();
        AtomicIntegerArray served = new AtomicIntegerArray(4);
        IntFunction<Function<Message, Mono<Message>>> handler = server -> request -> {
            performed.add(request.asString());
            served.incrementAndGet(server);
            return Mono.just(request);
        };
        List<Listener> first = List.of(
                serve(TestTransport.addressToReuse(), handler.apply(0)),
                serve(TestTransport.addressToReuse(), handler.apply(1)));
        Requester requester = fixture.keep(
                fixture.client().requester(first.get(0).address(), first.get(1).address()));
        AtomicBoolean goesOn = new AtomicBoolean(true);
        AtomicInteger next = new AtomicInteger();
        CompletableFuture<List<String>> answered = Flux.range(0, 8)
                .flatMap(lane -> Mono.defer(() -> requester.request(numbered(next.getAndIncrement())))
                        .delayElement(Duration.ofMillis(1))
                        .repeat(goesOn::get))
                .map(Message::asString)
                .collectList()
                .toFuture();

        for (int i = 0; i < first.size(); i++) {
            int old = i;
            eventually("the old server is in use", () -> served.get(old) > 0 || answered.isDone());
            await(first.get(old).close(Checks.TIMEOUT));
            serve(first.get(old).address(), handler.apply(old + 2));
            eventually("the new server is in use", () -> served.get(old + 2) > 0 || answered.isDone());
        }
        goesOn.set(false);
        assertThat(await(answered)).hasSize(next.get()).doesNotHaveDuplicates();
        assertThat(performed).hasSize(next.get()).doesNotHaveDuplicates();
        assertThat(fixture.meter("rdma.requester.connections")).isEqualTo(2);
        await(requester.close());
        assertThat(fixture.meter("rdma.requester.connections")).isZero();
        failure(InvalidStateException.class, requester.request(numbered(0)));
    }

    @Test
    void itPrefersTheLeastBusyAndRepeatsNothingThatMayHaveBeenPerformed() {
        AtomicInteger stuck = new AtomicInteger();
        AtomicInteger answered = new AtomicInteger();
        Listener hanging = serve(
                TestTransport.addressToReuse(),
                request -> request.length() == 0
                        ? Mono.just(Message.of("hanging"))
                        : Mono.<Message>never().doOnSubscribe(any -> stuck.incrementAndGet()));
        Listener healthy = serve(
                TestTransport.freeAddress(), request -> Mono.just(request).doOnNext(any -> answered.incrementAndGet()));
        Requester requester = fixture.keep(fixture.client().requester(hanging.address(), healthy.address()));
        // Until each has answered.
        await(requester
                .request(Message.of(""))
                .map(Message::asString)
                .repeat()
                .distinct()
                .take(2)
                .then());
        CompletableFuture<Message> last =
                requester.request(numbered(0)).repeat().last().toFuture();
        eventually("one request hangs", () -> stuck.get() == 1);
        int before = answered.get();

        await(requester.request(numbered(1)).repeat(19).then());
        hanging.dispose();
        assertThat(failure(ConnectionClosedException.class, last).outcome()).isEqualTo(RdmaException.Outcome.UNKNOWN);
        await(requester.request(numbered(2)));
        assertThat(List.of(stuck.get(), answered.get() - before)).containsExactly(1, 21);
    }

    @Test
    void aServerWithNoResponderGetsNoRequestWhileAnotherHasOne() {
        Listener forgetful = fixture.listen(fixture.server());
        Listener healthy = serve(TestTransport.freeAddress(), Mono::just);
        Requester requester = fixture.keep(fixture.client().requester(forgetful.address(), healthy.address()));
        // The first requests go to whichever connects first.
        await(Flux.interval(Duration.ofMillis(20))
                .onBackpressureDrop()
                .flatMap(tick -> requester.request(numbered(0)), 4096)
                .next());
        eventually("both are connected", () -> fixture.meter("rdma.requester.connections") == 2);

        assertThat(await(requester.request(numbered(1)).repeat(9).count())).isEqualTo(10);
    }

    @Test
    void withNoServerItFailsAtTheConnectTimeoutOrWaitsForOneThatComes() {
        Listener gone = serve(TestTransport.addressToReuse(), Mono::just);
        Address address = gone.address();
        await(gone.close(Checks.TIMEOUT));
        Requester hasty = fixture.keep(
                fixture.client().connectTimeout(Duration.ofMillis(50)).requester(address));
        assertThat(failure(ConnectFailedException.class, hasty.request(numbered(0))))
                .hasMessageContainingAll("50 ms", address.toString());
        hasty.dispose();

        long failures = fixture.meter("rdma.requester.failures");
        Requester patient = fixture.keep(fixture.client().requester(address));
        CompletableFuture<Message> reply = patient.request(numbered(1)).toFuture();
        eventually("it has tried", () -> fixture.meter("rdma.requester.failures") > failures);
        CompletableFuture<Void> closed = patient.close().toFuture();
        serve(address, Mono::just);
        assertThat(await(reply).asString()).isEqualTo("1");
        await(closed);
    }
}
