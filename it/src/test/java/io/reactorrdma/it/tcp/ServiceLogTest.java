package io.reactorrdma.it.tcp;

import static io.reactorrdma.it.support.Checks.await;
import static io.reactorrdma.it.support.Checks.failure;
import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.Listener;
import io.reactorrdma.RdmaServer;
import io.reactorrdma.Requester;
import io.reactorrdma.connection.Message;
import io.reactorrdma.error.ConnectionClosedException;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;

/** Trouble that no call at that end fails with, so that only its log can tell. */
class ServiceLogTest extends OnTcp {
    private Listener bind(RdmaServer server) {
        return fixture.keep(await(server.bind(ANY_PORT)));
    }

    @Test
    void aServerThatCannotBeReachedIsLoggedOnceThoughAnotherAnswers() {
        Listener shut = bind(fixture.server().admit(request -> request.reject("Not today.")));
        Listener healthy = bind(fixture.server().handle(c -> c.respond(Mono::just)));
        Requester requester = fixture.keep(fixture.client().requester(shut.address(), healthy.address()));

        await(requester
                .request(Message.of("well?"))
                .delayElement(Duration.ofMillis(1))
                .repeat(() -> fixture.meter("rdma.requester.failures") < 3)
                .then());
        assertThat(log.complaints())
                .containsOnlyOnce("A requester cannot connect to " + shut.address())
                .contains("Not today.");
    }

    @Test
    void aDrainThatTimesOutIsLogged() {
        Sinks.Empty<Void> taken = Sinks.empty();
        Mono<Message> stuck = Mono.<Message>never().doOnSubscribe(any -> taken.tryEmitEmpty());
        Listener listener = bind(fixture.server().handle(c -> c.respond(request -> stuck)));
        Requester requester = fixture.keep(fixture.client().requester(listener.address()));
        CompletableFuture<Message> reply = requester.request(Message.of("")).toFuture();
        await(taken.asMono());

        await(listener.close(Duration.ofMillis(1)));
        failure(ConnectionClosedException.class, reply);
        assertThat(log.complaints()).contains(listener.address() + " has not drained within 1 ms");
    }
}
