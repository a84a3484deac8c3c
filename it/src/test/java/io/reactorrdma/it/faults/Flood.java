package io.reactorrdma.it.faults;

import static io.reactorrdma.it.support.Checks.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Message;
import io.reactorrdma.it.support.ConnectionFixture;
import io.reactorrdma.it.support.RecordingSubscriber;
import io.reactorrdma.it.support.Setup;
import io.reactorrdma.samples.soak.Footprint;
import java.nio.ByteBuffer;
import java.util.concurrent.atomic.AtomicInteger;
import reactor.core.publisher.Flux;

/** Millions of messages in a small heap. Takes what to do, and how many. */
final class Flood {
    private Flood() {}

    public static void main(String[] arguments) {
        int count = Integer.parseInt(arguments[1]);
        try (ConnectionFixture fixture = new ConnectionFixture(Setup.ONE_POLLER)) {
            ConnectionFixture.Pair pair = fixture.pair();
            switch (arguments[0]) {
                case "sends" -> sendOneByOne(pair, count);
                case "stall" -> stall(fixture, pair, count, false);
                default -> stall(fixture, pair, count, true);
            }
        }
        System.out.println("All " + count + " arrived");
    }

    private static Message numbered(int number) {
        return Message.wrap(ByteBuffer.allocate(32).putInt(number).array());
    }

    /** Waits for as long as messages keep coming. */
    private static void expect(Flux<Message> messages, int count) {
        AtomicInteger next = new AtomicInteger();
        RecordingSubscriber<Message> all =
                RecordingSubscriber.of(messages.take(count).doOnNext(message -> {
                    if (message.asByteBuffer().getInt() != next.getAndIncrement()) {
                        throw new AssertionError("Message " + next + " is missing");
                    }
                }));
        while (!all.hasEnded()) {
            int seen = next.get();
            eventually("more arrive", () -> all.hasEnded() || next.get() > seen + 10_000);
        }
        assertThat(all.error()).isNull();
        assertThat(next).hasValue(count);
    }

    private static void sendOneByOne(ConnectionFixture.Pair pair, int count) {
        Footprint before = null;
        for (int part : new int[] {count / 100, count / 100, count}) {
            before = Footprint.take();
            RecordingSubscriber<Void> sent = RecordingSubscriber.of(
                    Flux.range(0, part).concatMap(i -> pair.client().send(numbered(i)), 0));
            expect(pair.server().receive(), part);
            assertThat(sent.await().error()).isNull();
        }
        Footprint after = Footprint.take();
        System.out.println("Before: " + before + "\nAfter: " + after);
        assertThat(after.growthSince(before)).isEmpty();
    }

    private static void stall(ConnectionFixture fixture, ConnectionFixture.Pair pair, int count, boolean tagged) {
        AtomicInteger offered = new AtomicInteger();
        RecordingSubscriber<Void> sent = RecordingSubscriber.of(pair.client()
                .send(Flux.range(0, count)
                        .doOnNext(offered::set)
                        .map(i -> tagged ? numbered(i).withTag(i) : numbered(i))));
        eventually("the sender has stopped", () -> {
            int before = offered.get();
            fixture.settle(pair);
            return fixture.meter("rdma.credit.stalls", "credit", "window") > 0 && offered.get() == before;
        });
        assertThat(offered.get()).as("messages taken for a window of 1 MiB").isLessThan(12_000);

        Connection server = pair.server();
        Flux<Message> byTag = Flux.range(0, count / 100)
                .concatMap(batch -> Flux.range(0, 100).flatMap(i -> server.receive(0, -1)), 0);
        expect(tagged ? byTag.subscribeOn(server.scheduler()) : server.receive(), count);
        assertThat(sent.await().error()).isNull();
    }
}
