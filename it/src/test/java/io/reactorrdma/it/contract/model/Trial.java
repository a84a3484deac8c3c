package io.reactorrdma.it.contract.model;

import static io.reactorrdma.it.support.Checks.assertSame;
import static io.reactorrdma.it.support.Checks.await;
import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Message;
import io.reactorrdma.it.support.Checks;
import io.reactorrdma.it.support.ConnectionFixture;
import io.reactorrdma.it.support.RecordingSubscriber;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;

/** One connection that several lanes use at once, and that one of them ends at a random moment, in a random way. */
public final class Trial {
    private static final int LANES = 3;
    private static final int STEPS = 120;

    private final ConnectionFixture fixture;
    private final SplittableRandom random;
    private final ConnectionFixture.Pair pair;
    private final ConnectionFixture.Shared counter;
    private final List<Message> messages = new CopyOnWriteArrayList<>();
    private final List<Integer> notifications = new CopyOnWriteArrayList<>();
    private volatile RecordingSubscriber<Void> closing;

    public Trial(ConnectionFixture fixture, long seed) {
        this.fixture = fixture;
        random = new SplittableRandom(seed);
        int window = random.nextBoolean() ? 4096 : 1 << 20;
        pair = fixture.pair(
                fixture.server().receiveWindow(window), fixture.client().queueDepth(random.nextBoolean() ? 2 : 128));
        counter = fixture.share(pair, Long.BYTES);
    }

    public void run() {
        RecordingSubscriber<?> received = RecordingSubscriber.of(
                pair.server().receive().doOnNext(messages::add).limitRate(3));
        RecordingSubscriber<?> notified =
                RecordingSubscriber.of(pair.server().notifications().doOnNext(notifications::add));
        List<Lane> lanes = IntStream.range(0, LANES)
                .mapToObj(i -> new Lane(fixture, pair, counter.remote(), i, random.split()))
                .toList();
        Connection ender = random.nextBoolean() ? pair.client() : pair.server();
        boolean graceful = random.nextBoolean();
        Runnable end = graceful ? () -> closing = RecordingSubscriber.of(ender.close()) : ender::dispose;
        AtomicInteger left = new AtomicInteger(random.nextInt(LANES * STEPS / 2, LANES * STEPS + 1));
        Runnable afterEach = () -> {
            if (left.decrementAndGet() == 0) {
                end.run();
            }
        };
        lanes.stream()
                .map(lane ->
                        CompletableFuture.runAsync(() -> lane.run(STEPS, afterEach), task -> new Thread(task).start()))
                .toList()
                .forEach(Checks::await);
        await(pair.client().onDispose().and(pair.server().onDispose()));

        if (graceful) {
            assertThat(closing.await().error()).isNull();
        }
        for (RecordingSubscriber<?> stream : List.of(received, notified)) {
            assertThat(stream.await().error() == null)
                    .as("the stream looks whole")
                    .isEqualTo(graceful);
        }
        List<Integer> numbers = messages.stream()
                .map(message -> message.immediate().orElseThrow())
                .toList();
        messages.forEach(message -> assertSame(
                message.asByteArray(), Lane.contentOf(message.immediate().orElseThrow())));
        lanes.forEach(lane -> lane.check(graceful, numbers, notifications));
        checkCounter(lanes.stream().flatMap(lane -> lane.additions().stream()).toList());
    }

    private void checkCounter(List<Event> additions) {
        List<Object> olds = additions.stream()
                .filter(event -> event.fate() == Event.Fate.DONE)
                .<Object>map(event -> event.watched().value())
                .toList();
        long possible = additions.stream()
                .filter(event -> event.fate() != Event.Fate.NOT_DONE)
                .count();
        assertThat(olds).doesNotHaveDuplicates();
        assertThat(counter.region().getLong(0)).isBetween((long) olds.size(), possible);
    }
}
