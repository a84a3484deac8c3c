package io.reactorrdma.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Grant;
import io.reactorrdma.connection.Message;
import io.reactorrdma.connection.RemoteRegion;
import io.reactorrdma.error.RdmaTimeoutException;
import io.reactorrdma.internal.bootstrap.Settings;
import io.reactorrdma.internal.memory.MemoryBudget;
import io.reactorrdma.internal.memory.MemoryManager;
import io.reactorrdma.internal.protocol.codec.Frames;
import io.reactorrdma.internal.transport.StallCounter;
import io.reactorrdma.memory.Access;
import io.reactorrdma.memory.Slice;
import java.nio.ByteBuffer;
import java.time.Duration;
import org.junit.jupiter.api.Test;

/** What waits for long is logged, and a timeout holds whatever it waits for. */
class TimeoutTest extends Scripted {
    private static final Duration MINUTE = Duration.ofMinutes(1);
    private static final Settings NARROW = new Settings().receiveWindow(Settings.MIN_WINDOW);

    private final Simulation simulation = connected(new Settings(), NARROW);
    private final Connection client = simulation.client.connection;

    @Test
    void aMistypedRegionAMessageAndANotificationThatWaitAreEachNamedOnce() {
        RemoteRegion remote = simulation.share(simulation.server.allocate(8));
        Outcome.of(client.remoteRegion("tab\nle"));
        Outcome.of(client.send(Message.of(new byte[10_000])));
        Outcome.of(remote.writeWithImmediate(0, ByteBuffer.allocate(8), 1).repeat());

        simulation.advance(StallCounter.PATIENCE.minusMillis(1));
        assertThat(simulation.client.loop.warnings).isEmpty();
        simulation.advance(MINUTE);
        assertThat(simulation.client.loop.warnings).hasSize(3);
        assertThat(String.join(" ", simulation.client.loop.warnings))
                .contains("to expose \"tab?le\"", "to make room", "to take its notifications()");
    }

    @Test
    void aPeerThatDoesNotAnswerARevokeIsDisconnectedAtTheTimeout() {
        Outcome<Grant> grant = Outcome.of(client.expose(simulation.client.allocate(8), Access.WRITE));
        Outcome<Message> received = Outcome.of(client.receive());
        simulation.runUntilIdle();
        simulation.server.paused = true;
        Outcome<Void> revoked = Outcome.of(grant.values.get(0).revoke());

        assertThat(simulation.advanceUntil(revoked::hasEnded, MINUTE)).isEqualTo(new Settings().revokeTimeout());
        assertThat(revoked.succeeded()).isTrue();
        assertThat(received.error).isInstanceOf(RdmaTimeoutException.class).hasMessageContaining("revokeTimeout");
    }

    @Test
    void aClientThatTakesNoRepliesWhileOthersWaitForItsRoomIsCut() {
        MemoryManager small = new MemoryManager(1 << 20, Runnable::run, Runnable::run, domain -> {});
        Simulation deaf = echoing(small, NARROW);
        Simulation healthy = echoing(small, new Settings());
        Outcome.of(deaf.client.connection.send(Message.of(new byte[2 << 20])));
        deaf.runUntilIdle();
        Outcome<Message> echo = Outcome.of(healthy.client
                .connection
                .send(Message.of(new byte[2 << 20]))
                .then(healthy.client.connection.receive().next()));
        healthy.advance(MINUTE);
        assertThat(echo.hasEnded()).isFalse();

        assertThat(deaf.advanceUntil(deaf.server.connection::isDisposed, MINUTE))
                .isBetween(Duration.ofSeconds(15), Duration.ofSeconds(30));
        assertThat(deaf.server.context().cause()).hasMessageContaining("nobody took its 2097152 bytes");
        healthy.advanceUntil(echo::hasEnded, MINUTE);
        assertThat(echo.values).hasSize(1);
    }

    private Simulation echoing(MemoryManager serversMemory, Settings clients) {
        Simulation echoing = connected(clients, new Settings(), serversMemory);
        Outcome.of(echoing.server.connection.send(echoing.server.connection.receive()));
        return echoing;
    }

    @Test
    void whatABusyConnectionTookOfTheBudgetGoesBackWhenItIsIdle() {
        Simulation wide = connected(new Settings(), new Settings());
        MemoryBudget budget = wide.server.memory.budget();
        Outcome<Long> lengths = Outcome.of(wide.server.connection.receive(Slice::length));
        Outcome.of(wide.client
                .connection
                .send(Message.of(wide.client.allocate(500_000)))
                .repeat(3));
        wide.runUntilIdle();
        assertThat(lengths.values).hasSize(4);
        assertThat(budget.used(MemoryBudget.Use.WINDOWS)).isPositive();
        assertThat(budget.used(MemoryBudget.Use.BUFFERS)).isEqualTo(Frames.WRITE_RING_UNIT);

        wide.advance(Duration.ofSeconds(5));

        assertThat(budget.used(MemoryBudget.Use.WINDOWS) + budget.used(MemoryBudget.Use.BUFFERS))
                .isZero();
        assertThat(wide.server.memory.allocatedBytes()).isZero();
    }
}
