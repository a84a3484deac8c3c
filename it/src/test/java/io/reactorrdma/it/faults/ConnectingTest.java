package io.reactorrdma.it.faults;

import static io.reactorrdma.it.support.Checks.await;
import static io.reactorrdma.it.support.Checks.failure;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import io.reactorrdma.Listener;
import io.reactorrdma.RdmaClient;
import io.reactorrdma.endpoint.Endpoint;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.error.ConnectFailedException;
import io.reactorrdma.error.RdmaTimeoutException;
import io.reactorrdma.it.support.Checks;
import io.reactorrdma.it.support.Exchange;
import io.reactorrdma.it.support.Prerequisites;
import io.reactorrdma.it.support.TestTransport;
import io.reactorrdma.samples.soak.Footprint;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import reactor.core.publisher.Mono;

/** Connects that go wrong. */
class ConnectingTest extends Fault {
    private static final byte[] NONE = {};

    @Test
    @Tag("endpoints")
    void aClosedPortARejectingListenerAndAStrangerEachFailTheConnect() {
        Listener closed = echoServer();
        await(closed.close(Checks.TIMEOUT));
        Listener rejecting = fixture.listen(fixture.server().handleEndpoint(endpoint -> endpoint.reject(NONE)));
        Listener stranger = fixture.listen(fixture.server()
                .handleEndpoint(endpoint -> endpoint.accept("HTTP/1.1 400 Bad Request".getBytes(UTF_8))
                        .then(endpoint.onDispose())));

        for (Listener listener : List.of(closed, rejecting, stranger)) {
            assertThat(failure(ConnectFailedException.class, fixture.client().connect(listener.address())))
                    .hasMessageContaining(listener.address().toString());
        }
    }

    @Test
    @Tag("endpoints")
    void aListenerThatNeverAnswersOrStopsAfterItsHelloCostsTheTimeout() {
        Listener silent = fixture.listen(fixture.server().handleEndpoint(Endpoint::onDispose));
        Listener undecided = fixture.listen(fixture.server().admit(request -> Mono.never()));
        RdmaClient client = fixture.client().connectTimeout(Duration.ofMillis(500));

        for (Listener listener : List.of(silent, undecided)) {
            assertThat(failure(RdmaTimeoutException.class, client.connect(listener.address())))
                    .hasMessageContaining("connectTimeout");
        }
    }

    @Test
    @Tag("heavy")
    void whicheverAllocationOfAnAcceptFailsOnlyThatConnectionDoes(@TempDir Path folder) {
        assumeFalse(TestTransport.transport() == Transport.TCP, "its accept runs no native code of ours");
        Path library = Prerequisites.compiled(folder, "failing_allocator", "-shared", "-fPIC");
        List<String> prefix = List.of("env", "LD_PRELOAD=" + library, "COUNTDOWN=" + folder.resolve("countdown"));

        assertThat(succeed(prefix, List.of(), FailingAccepts.class)).containsPattern("(?s)(Failed \\d+ calls.*){2}");
    }

    @Test
    @Tag("heavy")
    void tenThousandConnectsAndClosesLeaveNothing() {
        int count = Checks.endurance(10_000);

        assertThat(succeed(List.of(), Footprint.STEADY_JVM, Churn.class, Integer.toString(count)))
                .contains("After " + count);
    }

    @Test
    @Tag("heavy")
    void aMemlockLimitOf64KibibytesIsNamedWithTheBytesAndTheFixOrDoesNotMatter() {
        List<String> limited = Prerequisites.withMemlock(64 << 10);
        Listener listener = fixture.keep(Exchange.listen(fixture.serverSide, TestTransport.freeAddress()));

        if (TestTransport.transport() == Transport.VERBS) {
            assertThat(Exchange.call(limited, listener.address().toString()))
                    .contains("LimitException", "memlock limit is 65536", "ulimit -l")
                    .containsPattern("Cannot register \\d+ bytes");
            return;
        }
        try (Exchange.Server server = Exchange.serve(limited, TestTransport.freeAddress())) {
            assertThat(Exchange.call(limited, server.address())).contains("verified over");
        }
    }
}
