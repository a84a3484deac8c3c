package io.reactorrdma.it.contract.model;

import static io.reactorrdma.it.support.Checks.assertSame;
import static io.reactorrdma.it.support.Checks.await;
import static io.reactorrdma.it.support.Checks.bytesOf;
import static io.reactorrdma.it.support.Checks.pattern;
import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.connection.Grant;
import io.reactorrdma.connection.Message;
import io.reactorrdma.connection.RemoteRegion;
import io.reactorrdma.error.ConnectionClosedException;
import io.reactorrdma.it.support.ConnectionFixture;
import io.reactorrdma.it.support.RecordingSubscriber;
import io.reactorrdma.memory.Access;
import io.reactorrdma.memory.Flush;
import io.reactorrdma.memory.Region;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import reactor.core.publisher.Mono;

/** One thread's random operations, on grants of its own, and the checks of what became of them. */
final class Lane {
    /** A lane's numbers are its own, and rise. */
    static final int NUMBERS = 1_000_000;

    private static final int[] MESSAGE_LENGTHS = {0, 10, 600, 3000, 30_000};

    private final ConnectionFixture fixture;
    private final ConnectionFixture.Pair pair;
    private final RemoteRegion counter;
    private final SplittableRandom random;
    private final List<Epoch> epochs = new ArrayList<>();
    private final List<Event> additions = new ArrayList<>();
    private int number;

    /** The life of one grant. */
    private static final class Epoch {
        final List<Event> events = new ArrayList<>();
        Region memory;
        Grant grant;
        RemoteRegion remote;
        RecordingSubscriber<byte[]> revoked;
    }

    Lane(
            ConnectionFixture fixture,
            ConnectionFixture.Pair pair,
            RemoteRegion counter,
            int index,
            SplittableRandom random) {
        this.fixture = fixture;
        this.pair = pair;
        this.counter = counter;
        this.random = random;
        number = index * NUMBERS;
    }

    static byte[] contentOf(int number) {
        return pattern(number, MESSAGE_LENGTHS[number % MESSAGE_LENGTHS.length]);
    }

    /** Stops early if the connection ends while it waits for a grant. */
    void run(int steps, Runnable afterEach) {
        Epoch epoch = open();
        for (int step = 0; step < steps && epoch != null; step++) {
            int dice = random.nextInt(100);
            List<Event> events = epoch.events;
            if (dice < 3 && epoch.revoked == null) {
                Region memory = epoch.memory;
                epoch.revoked =
                        RecordingSubscriber.of(epoch.grant.revoke().then(Mono.fromSupplier(() -> bytesOf(memory))));
            } else if (dice < 15 && epoch.revoked != null) {
                epoch = open();
            } else if (dice < 28 && !events.isEmpty()) {
                events.get(Math.max(0, events.size() - 1 - random.nextInt(3)))
                        .watched()
                        .cancel();
            } else if (dice < 36 && !events.isEmpty()) {
                events.get(events.size() - 1).watched().await();
            } else {
                subscribeOne(epoch);
            }
            afterEach.run();
        }
    }

    private Epoch open() {
        Epoch epoch = new Epoch();
        epoch.memory = fixture.region(fixture.serverSide, Cells.BYTES);
        String name = "grant " + ++number;
        epoch.remote = await(pair.server()
                .expose(name, epoch.memory, Access.values())
                .doOnNext(grant -> epoch.grant = grant)
                .then(pair.client().remoteRegion(name))
                .onErrorComplete(ConnectionClosedException.class));
        if (epoch.remote == null) {
            return null;
        }
        epochs.add(epoch);
        return epoch;
    }

    private void subscribeOne(Epoch epoch) {
        RemoteRegion remote = epoch.remote;
        int cell = random.nextInt(Cells.LENGTHS.length);
        int word = cell % Cells.WORDS;
        int at = Cells.offset(cell);
        int value = ++number;
        boolean afterRevoke = epoch.revoked != null && epoch.revoked.hasEnded();
        Event event =
                switch (random.nextInt(10)) {
                    case 0 -> event(Event.Kind.WRITE, cell, remote.write(at, Cells.filled(cell, value)));
                    case 1 -> event(Event.Kind.WRITE, cell, remote.write(at, inRegion(cell, value)));
                    case 2 -> event(Event.Kind.WRITE, word, remote.atomicWrite(Cells.offset(word), value));
                    case 3 ->
                        event(Event.Kind.NOTIFY, cell, remote.writeWithImmediate(at, Cells.filled(cell, value), value));
                    case 4, 5 -> event(Event.Kind.READ, cell, remote.read(at, Cells.LENGTHS[cell]));
                    case 6 -> event(Event.Kind.ADD, word, remote.fetchAndAdd(Cells.offset(word), value));
                    case 7 -> event(Event.Kind.FLUSH, cell, remote.flush(Flush.VISIBLE));
                    default ->
                        event(
                                Event.Kind.SEND,
                                cell,
                                pair.client().send(Message.of(contentOf(value)).withImmediate(value)));
                };
        epoch.events.add(event);
        if (afterRevoke && event.kind() != Event.Kind.SEND && !pair.server().isDisposed()) {
            assertThat(event.fate()).as("an operation after its revoke").isNotEqualTo(Event.Fate.DONE);
        }
        if (value % 4 == 0) {
            additions.add(event(Event.Kind.ADD, 0, counter.fetchAndAdd(0, 1)));
        }
    }

    private Event event(Event.Kind kind, int cell, Mono<?> operation) {
        return new Event(kind, cell, number, RecordingSubscriber.of(operation));
    }

    private Region inRegion(int cell, long value) {
        return fixture.region(fixture.clientSide, Cells.filled(cell, value).array());
    }

    /** Returns its additions to the counter that all lanes share. */
    List<Event> additions() {
        return additions;
    }

    /** Once the connection has ended. Takes the numbers of all messages and notifications that arrived. */
    void check(boolean graceful, List<Integer> messages, List<Integer> notifications) {
        for (Epoch epoch : epochs) {
            byte[] memory = bytesOf(epoch.memory);
            Cells.check(epoch.events, memory);
            if (epoch.revoked != null) {
                assertThat(epoch.revoked.await().error()).isNull();
                assertSame(memory, epoch.revoked.value());
            }
        }
        checkStream(Event.Kind.SEND, graceful, messages);
        checkStream(Event.Kind.NOTIFY, graceful, notifications);
    }

    /** They come in order, at most once, and with no gap; after a graceful close, all of them. */
    private void checkStream(Event.Kind kind, boolean graceful, List<Integer> all) {
        List<Integer> arrived =
                all.stream().filter(one -> one / NUMBERS == number / NUMBERS).toList();
        int last = arrived.isEmpty() ? -1 : arrived.get(arrived.size() - 1);
        List<Integer> allowed = new ArrayList<>();
        for (Event event :
                epochs.stream().flatMap(epoch -> epoch.events.stream()).toList()) {
            if (event.kind() == kind && event.fate() != Event.Fate.NOT_DONE) {
                allowed.add((int) event.value());
            }
            if (event.kind() == kind && event.fate() == Event.Fate.DONE && (graceful || event.value() < last)) {
                assertThat(arrived).as("%s", event).contains((int) event.value());
            }
        }
        assertThat(arrived).as("%s", kind).isSorted().doesNotHaveDuplicates().isSubsetOf(allowed);
    }
}
