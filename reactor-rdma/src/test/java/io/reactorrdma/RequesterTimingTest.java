package io.reactorrdma;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Message;
import io.reactorrdma.endpoint.Address;
import io.reactorrdma.error.ConnectFailedException;
import io.reactorrdma.error.InvalidStateException;
import io.reactorrdma.internal.bootstrap.Settings;
import io.reactorrdma.internal.loop.VirtualEventLoop;
import io.reactorrdma.internal.metrics.RequesterCounters;
import io.reactorrdma.internal.reactive.PollerScheduler;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;

/** The pauses and the timeout of a requester that finds no server, on a virtual clock. */
class RequesterTimingTest {
    private final AtomicLong nanos = new AtomicLong();
    private final VirtualEventLoop loop = new VirtualEventLoop(nanos::get, () -> {});
    private final List<Long> triesAtMillis = new ArrayList<>();
    private final Sinks.Empty<Void> rdmaEnd = Sinks.empty();

    private final Requester requester = new DefaultRequester(
            List.of(Address.parse("tcp://a:1"), Address.parse("tcp://b:1")),
            this::connect,
            new Settings(),
            new PollerScheduler(loop),
            new RequesterCounters(),
            rdmaEnd.asMono());

    private Mono<Connection> connect(Address address) {
        if (address.toString().contains("b:")) {
            return Mono.never();
        }
        triesAtMillis.add(nanos.get() / 1_000_000);
        return Mono.error(new ConnectFailedException("Refused, on try " + triesAtMillis.size() + "."));
    }

    private void advance(int millis) {
        for (int i = 0; i < millis; i++) {
            nanos.addAndGet(1_000_000);
            while (loop.hasWork()) {
                loop.iterate(() -> {});
            }
        }
    }

    @Test
    void itTriesWithGrowingPausesOnlyWhileARequestWaitsAndThenSaysWhy() {
        advance(100);
        assertThat(triesAtMillis).isEmpty();
        CompletableFuture<Message> reply = requester.request(Message.of("")).toFuture();

        advance(9900);
        assertThat(reply).isNotDone();
        advance(101);
        int tries = triesAtMillis.size();
        assertThatThrownBy(() -> reply.getNow(null))
                .cause()
                .isInstanceOf(ConnectFailedException.class)
                .hasMessageContainingAll("tcp://a:1: Refused, on try " + tries, "tcp://b:1: It has not answered");
        assertThat(tries).isBetween(11, 17);
        assertThat(triesAtMillis.get(1) - triesAtMillis.get(0)).isBetween(10L, 22L);
        assertThat(triesAtMillis.get(tries - 1) - triesAtMillis.get(tries - 2)).isBetween(1000L, 2002L);
        advance(10_000);
        assertThat(triesAtMillis).hasSize(tries);
    }

    @Test
    void aRequestThatWaitsFailsAtOnceWhenTheRdmaEnds() {
        CompletableFuture<Message> reply = requester.request(Message.of("")).toFuture();
        rdmaEnd.tryEmitEmpty();
        assertThatThrownBy(() -> reply.getNow(null)).hasCauseInstanceOf(InvalidStateException.class);
        assertThat(requester.isDisposed()).isTrue();
    }
}
