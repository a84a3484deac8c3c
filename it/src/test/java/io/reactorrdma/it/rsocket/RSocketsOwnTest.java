package io.reactorrdma.it.rsocket;

import static org.assertj.core.api.Assertions.assertThat;

import io.netty.buffer.ByteBufAllocator;
import io.netty.util.ResourceLeakDetector;
import io.reactorrdma.RdmaClient;
import io.reactorrdma.RdmaServer;
import io.reactorrdma.it.support.Checks;
import io.reactorrdma.it.support.ConnectionFixture;
import io.reactorrdma.it.support.Setup;
import io.reactorrdma.it.support.TestTransport;
import io.reactorrdma.rsocket.RdmaClientTransport;
import io.reactorrdma.rsocket.RdmaCloseable;
import io.reactorrdma.rsocket.RdmaServerTransport;
import io.rsocket.test.LeaksTrackingByteBufAllocator;
import io.rsocket.test.TransportTest;
import java.time.Duration;
import java.util.Set;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.ConditionEvaluationResult;
import org.junit.jupiter.api.extension.ExecutionCondition;
import org.junit.jupiter.api.extension.RegisterExtension;

/** RSocket's tests of a transport, as they come. */
class RSocketsOwnTest implements TransportTest {
    private static final Set<String> SELECTION =
            Set.of("fireAndForget10", "metadataPush10", "requestChannel3", "requestResponse100", "requestStream5");

    @RegisterExtension
    static final ExecutionCondition SELECTED = context -> Boolean.getBoolean("it.guest")
                    && context.getTestMethod()
                            .filter(test -> !SELECTION.contains(test.getName()))
                            .isPresent()
            ? ConditionEvaluationResult.disabled("too long for an emulated CPU")
            : ConditionEvaluationResult.enabled("selected");

    static {
        // Below this, they hand out an allocator that tracks nothing.
        ResourceLeakDetector.setLevel(ResourceLeakDetector.Level.ADVANCED);
    }

    private ConnectionFixture fixture;
    private TransportPair<String, RdmaCloseable> pair;

    /** As an extension, to run after their own ending. */
    @RegisterExtension
    final AfterEachCallback closeRig = context -> fixture.close();

    @BeforeEach
    void connect() {
        fixture = new ConnectionFixture(Setup.ONE_POLLER, true);
        RdmaClient client = fixture.client();
        RdmaServer listening = fixture.server();
        pair = new TransportPair<>(
                TestTransport::freeAddress,
                (address, server, allocator) ->
                        RdmaClientTransport.create(client, server.address()).allocator(tracking(allocator)),
                (address, allocator) ->
                        RdmaServerTransport.create(listening, address).allocator(tracking(allocator)));
    }

    private static ByteBufAllocator tracking(ByteBufAllocator allocator) {
        assertThat(allocator).isInstanceOf(LeaksTrackingByteBufAllocator.class);
        return allocator;
    }

    @Override
    public Duration getTimeout() {
        return Checks.TIMEOUT.multipliedBy(2);
    }

    @Override
    public TransportPair<String, RdmaCloseable> getTransportPair() {
        return pair;
    }
}
