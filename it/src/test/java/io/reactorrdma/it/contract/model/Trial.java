package io.reactorrdma.it.contract.model;

import static io.reactorrdma.it.support.Checks.assertSame;
import static io.reactorrdma.it.support.Checks.await;
import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Message;
import io.reactorrdma.it.support.Checks;
import io.reactorrdma.it.support.Rig;
import io.reactorrdma.it.support.Watched;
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

    private final Rig rig;
    private final SplittableRandom random;
    private final Rig.Pair pair;
    private final Rig.Shared counter;
    private final List<Message> messages = new CopyOnWriteArrayList<>();
    private final List<Integer> notifications = new CopyOnWriteArrayList<>();
    private volatile Watched<Void> closing;

    public Trial(Rig rig, long seed) {
        this.rig = rig;
        random = new SplittableRandom(seed);
        int window = random.nextBoolean() ? 4096 : 1 << 20;
        pair = rig.pair(rig.server().receiveWindow(window), rig.client().queueDepth(random.nextBoolean() ? 2 : 128));
        counter = rig.share(pair, Long.BYTES);
    }

    public void run() {
        Watched<?> received =
                Watched.of(pair.server().receive().doOnNext(messages::add).limitRate(3));
        Watched<?> notified = Watched.of(pair.server().notifications().doOnNext(notifications::add));
        List<Lane> lanes = IntStream.range(0, LANES)
                .mapToObj(i -> new Lane(rig, pair, counter.remote(), i, random.split()))
                .toList();
        Connection ender = random.nextBoolean() ? pair.client() : pair.server();
        boolean graceful = random.nextBoolean();
        Runnable end = graceful ? () -> closing = Watched.of(ender.close()) : ender::dispose;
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
        for (Watched<?> stream : List.of(received, notified)) {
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
