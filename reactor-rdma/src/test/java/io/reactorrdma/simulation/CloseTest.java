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
import java.util.List;
import org.junit.jupiter.api.Test;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

class CloseTest extends Scripted {
    private static final Duration TIMEOUT = new Settings().closeTimeout();
    private static final Duration MINUTE = Duration.ofMinutes(1);

    private final Simulation simulation = connected(new Settings(), new Settings().receiveWindow(Settings.MIN_WINDOW));
    private final Connection client = simulation.client.connection;
    private final Connection server = simulation.server.connection;

    private static Flux<Message> numbers(int count) {
        return Flux.range(0, count).map(number -> Message.of(number.toString()));
    }

    private static Mono<Void> replyAfter(Duration delay, Connection connection, Message reply) {
        return Mono.delay(delay, connection.scheduler()).then(connection.send(reply));
    }

    @Test
    void eachEndSendsItsFramesInTheOrderOfTheTable() {
        Outcome<Void> closed = Outcome.of(client.close());
        simulation.runUntilIdle();

        assertThat(closed.succeeded()).isTrue();
        assertThat(simulation.client.transport.sentFrames)
                .containsExactly(
                        Frames.OPEN, Frames.CALL_LIMIT, Frames.CLOSE, Frames.END, Frames.FINISHED, Frames.FINISHED_ACK);
        assertThat(simulation.server.transport.sentFrames)
                .containsSubsequence(Frames.END, Frames.FINISHED)
                .contains(Frames.FINISHED_ACK)
                .doesNotContain(Frames.CLOSE);
    }

    @Test
    void itFailsAtItsTimeoutAndTheCutStreamNeverLooksWhole() {
        Outcome.of(client.send(Message.of(new byte[Settings.MIN_WINDOW])));
        Outcome<Void> waiting = Outcome.of(client.send(Message.of("never")));
        Outcome<Void> closed = Outcome.of(client.close());

        assertThat(simulation.advanceUntil(closed::hasEnded, MINUTE)).isEqualTo(TIMEOUT);
        assertThat(closed.error).isInstanceOf(RdmaTimeoutException.class).hasMessageContaining("closeTimeout");
        assertThat(waiting.wasNotPerformed()).isTrue();
        Outcome<Message> received = Outcome.of(server.receive());
        simulation.runUntilIdle();
        assertThat(received.values).hasSize(1);
        assertThat(received.error).isInstanceOf(ConnectionClosedException.class);
    }

    @Test
    void itWaitsForLateReplies() {
        Duration late = TIMEOUT.multipliedBy(3).dividedBy(4);
        client.receive().flatMap(message -> replyAfter(late, client, message)).subscribe();
        Outcome<String> replies = Outcome.of(server.receive().map(Message::asString));
        Outcome<Void> closed = Outcome.of(server.send(numbers(3)).then(server.close()));

        assertThat(simulation.advanceUntil(closed::hasEnded, MINUTE)).isBetween(late, late.plusMillis(10));
        assertThat(replies.values).containsExactly("0", "1", "2");
        assertThat(List.of(closed, replies)).allMatch(Outcome::succeeded);
    }

    @Test
    void itWaitsForALateReplyToANotification() {
        server.notifications()
                .flatMap(number -> replyAfter(Duration.ofSeconds(5), server, Message.of(number.toString())))
                .subscribe();
        RemoteRegion remote = simulation.share(simulation.server.allocate(8));
        Outcome<String> replies = Outcome.of(client.receive().map(Message::asString));
        Outcome<Void> closed = Outcome.of(
                remote.writeWithImmediate(0, ByteBuffer.allocate(8), 7).then(client.close()));
        simulation.advanceUntil(closed::hasEnded, MINUTE);

        assertThat(replies.values).containsExactly("7");
        assertThat(List.of(closed, replies)).allMatch(Outcome::succeeded);
    }

    @Test
    void repliesThatMissTheTimeoutNeverLookWhole() {
        server.receive().flatMap(message -> replyAfter(MINUTE, server, message)).subscribe();
        Outcome<Message> replies = Outcome.of(client.receive());
        Outcome<Void> closed = Outcome.of(client.send(numbers(1)).then(client.close()));

        assertThat(simulation.advanceUntil(closed::hasEnded, MINUTE)).isLessThan(TIMEOUT);
        assertThat(replies.error).hasMessageContainingAll("replies may be missing", "closeTimeout");
    }

    @Test
    void aHandlerThatNeverEndsIsGivenItsTimeAndNoMore() {
        simulation.server.connection.onHandlerStart();
        server.receive().concatMap(server::send).subscribe();
        Outcome<Message> replies = Outcome.of(client.receive());
        Outcome<Void> closed = Outcome.of(client.send(numbers(1)).then(client.close()));

        assertThat(simulation.advanceUntil(closed::hasEnded, MINUTE))
                .isEqualTo(TIMEOUT.multipliedBy(7).dividedBy(8));
        assertThat(replies.values).hasSize(1);
        assertThat(replies.error).hasMessageContaining("closeTimeout");
    }

    @Test
    void anEndlessStreamOfThePeersEndsItAtTheTimeout() {
        Outcome<Void> endless = Outcome.of(server.send(Flux.never()));
        simulation.runUntilIdle();
        Outcome<Void> closed = Outcome.of(client.close());

        assertThat(simulation.advanceUntil(closed::hasEnded, MINUTE)).isEqualTo(TIMEOUT);
        assertThat(closed.error).isInstanceOf(RdmaTimeoutException.class);
        assertThat(endless.error).isInstanceOf(ConnectionClosedException.class);
    }
}
