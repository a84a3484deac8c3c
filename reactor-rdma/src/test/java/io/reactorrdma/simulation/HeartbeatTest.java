package io.reactorrdma.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Message;
import io.reactorrdma.connection.RemoteRegion;
import io.reactorrdma.error.ConnectionClosedException;
import io.reactorrdma.error.RdmaTimeoutException;
import io.reactorrdma.internal.bootstrap.Settings;
import io.reactorrdma.internal.protocol.codec.Frames;
import java.nio.ByteBuffer;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import reactor.core.publisher.Flux;

class HeartbeatTest extends Scripted {
    private static final Duration TIMEOUT = new Settings().heartbeatTimeout();
    private static final Duration DAY = Duration.ofDays(1);

    private final Simulation simulation = connected(new Settings(), new Settings());
    private final Connection client = simulation.client.connection;

    @Test
    void aStoppedPeerIsFoundNoSoonerThanTheTimeoutAndLittleLater() {
        Outcome<Message> received = Outcome.of(client.receive());
        Outcome<RemoteRegion> waiting = Outcome.of(client.remoteRegion("never"));
        simulation.server.paused = true;

        assertThat(simulation.advanceUntil(received::hasEnded, DAY))
                .isBetween(TIMEOUT, TIMEOUT.multipliedBy(7).dividedBy(5));
        assertThat(received.error)
                .isInstanceOf(RdmaTimeoutException.class)
                .hasMessageContainingAll("silent", "heartbeatTimeout");
        assertThat(waiting.error).isInstanceOf(ConnectionClosedException.class);
    }

    @Test
    void aStoppedPeerIsFoundThoughReadsOfItsMemorySucceed() {
        RemoteRegion remote = simulation.share(simulation.server.allocate(8));
        simulation.server.paused = true;
        Outcome<ByteBuffer> reads = Outcome.of(remote.read(0, 8)
                .delayElement(Duration.ofMillis(10), client.scheduler())
                .repeat());

        assertThat(simulation.advanceUntil(reads::hasEnded, TIMEOUT.multipliedBy(10)))
                .isLessThan(TIMEOUT.multipliedBy(2));
        assertThat(reads.values).hasSizeGreaterThan(100);
        assertThat(reads.error).isInstanceOf(ConnectionClosedException.class).hasMessageContaining("silent");
    }

    @Test
    void anIdlePeerLives() {
        simulation.advance(Duration.ofHours(1));

        assertThat(client.isDisposed()).isFalse();
        assertThat(simulation.client.transport.sentFrames).contains(Frames.PING);
    }

    @Test
    void aPeerThatWantsNoMessagesLives() {
        Outcome<Void> sending =
                Outcome.of(client.send(Flux.just(Message.of(new byte[9000])).repeat()));
        simulation.advance(Duration.ofHours(1));

        assertThat(sending.hasEnded()).isFalse();
    }

    @Test
    void aPauseOfOurOwnIsNotHeldAgainstThePeer() {
        Simulation patient = connected(new Settings(), new Settings().heartbeatTimeout(Duration.ZERO));
        patient.client.paused = true;
        patient.advance(DAY);
        patient.client.paused = false;
        patient.advance(TIMEOUT.multipliedBy(2));

        assertThat(patient.hosts).noneMatch(host -> host.connection.isDisposed());
    }
}
