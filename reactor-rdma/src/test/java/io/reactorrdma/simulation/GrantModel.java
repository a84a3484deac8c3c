package io.reactorrdma.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.connection.Grant;
import io.reactorrdma.connection.RemoteRegion;
import io.reactorrdma.error.AccessException;
import io.reactorrdma.memory.Access;
import io.reactorrdma.memory.Flush;
import io.reactorrdma.memory.Region;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.Consumer;
import reactor.core.publisher.Mono;

/**
 * One grant of a region that holds a counter and some data, the peer's operations on it, and what they must
 * see.
 */
final class GrantModel {
    private static final int DATA = 8;
    private static final int DATA_LENGTH = 200;

    /** @param writesBefore how many writes were subscribed before it */
    private record Read(int writesBefore, Outcome<ByteBuffer> outcome) {}

    private final SplittableRandom random;
    private final Consumer<Outcome<?>> track;
    private final List<String> faults;
    private final NotificationModel notifications;
    private final Region region;
    private final Host peer;
    private final Outcome<Grant> exposed;
    private final Outcome<RemoteRegion> remote;
    private final List<Outcome<Long>> additions = new ArrayList<>();

    /** Write {@code i} fills the data with the byte {@code i + 1}. */
    private final List<Outcome<?>> writes = new ArrayList<>();

    private final List<Read> reads = new ArrayList<>();
    private final List<Outcome<?>> afterRevoke = new ArrayList<>();
    private final List<Outcome<?>> all = new ArrayList<>();
    private boolean revoking;
    private byte[] atRevoke;

    GrantModel(
            Simulation simulation,
            Host owner,
            Host peer,
            String name,
            NotificationModel notifications,
            Consumer<Outcome<?>> track) {
        this.track = track;
        this.peer = peer;
        this.notifications = notifications;
        random = simulation.random;
        faults = simulation.faults;
        region = owner.allocate(DATA + DATA_LENGTH);
        exposed = start(owner.connection.expose(name, region, Access.values()));
        remote = start(peer.connection.remoteRegion(name));
    }

    private <T> Outcome<T> start(Mono<T> operation) {
        Outcome<T> outcome = Outcome.of(operation);
        track.accept(outcome);
        all.add(outcome);
        if (atRevoke != null) {
            afterRevoke.add(outcome);
        }
        return outcome;
    }

    void operate() {
        if (remote.values.isEmpty()) {
            return;
        }
        RemoteRegion theirs = remote.values.get(0);
        switch (random.nextInt(8)) {
            case 0, 1 -> additions.add(start(theirs.fetchAndAdd(0, 1)));
            case 2 -> writes.add(start(theirs.write(DATA, nextData())));
            case 3 ->
                writes.add(notifications.write(number -> start(theirs.writeWithImmediate(DATA, nextData(), number))));
            case 4 ->
                writes.add(start(theirs.batch()
                        .write(DATA, nextData())
                        .flush(Flush.VISIBLE)
                        .execute()));
            case 5 -> {
                ByteBuffer target = ByteBuffer.allocate(DATA_LENGTH);
                reads.add(new Read(
                        writes.size(),
                        start(peer.connection
                                .batch()
                                .read(theirs, DATA, target.slice(0, 50))
                                .read(theirs, DATA + 50, target.slice(50, DATA_LENGTH - 50))
                                .execute()
                                .thenReturn(target))));
            }
            default -> reads.add(new Read(writes.size(), start(theirs.read(DATA, DATA_LENGTH))));
        }
    }

    private ByteBuffer nextData() {
        byte[] data = new byte[DATA_LENGTH];
        Arrays.fill(data, (byte) (writes.size() + 1));
        return ByteBuffer.wrap(data);
    }

    void revoke() {
        if (!exposed.values.isEmpty()) {
            revoking = true;
            track.accept(Outcome.of(exposed.values
                    .get(0)
                    .revoke()
                    .doOnSuccess(done -> atRevoke = atRevoke == null ? content() : atRevoke)));
        }
    }

    /** Returns whether a call has failed because this grant was taken back. */
    boolean explains(Outcome<?> failed) {
        return failed.error instanceof AccessException && (revoking || exposed.cancelled) && all.contains(failed);
    }

    private byte[] content() {
        byte[] bytes = new byte[DATA + DATA_LENGTH];
        region.get(0, bytes);
        return bytes;
    }

    /** Once both ends have ended. */
    void verify() {
        if (atRevoke != null && !Arrays.equals(atRevoke, content())) {
            faults.add("memory changed after its revoke had completed");
        }
        assertThat(afterRevoke).as("what began after a revoke").noneMatch(Outcome::succeeded);
        List<Long> olds =
                additions.stream().flatMap(addition -> addition.values.stream()).toList();
        assertThat(olds).as("the old values").isSorted().doesNotHaveDuplicates();
        assertThat(region.getLong(0))
                .as("the counter after %s", additions)
                .isBetween(
                        (long) olds.size(),
                        additions.stream()
                                .filter(addition -> !addition.wasNotPerformed())
                                .count());
        for (Read read : reads) {
            read.outcome.values.forEach(bytes -> verifyData(bytes, read.writesBefore));
        }
        verifyData(ByteBuffer.wrap(content(), DATA, DATA_LENGTH).slice(), writes.size());
        region.close();
    }

    /** Each byte is that of the last write that succeeded, or of a later one that may have been performed. */
    private void verifyData(ByteBuffer bytes, int writesBefore) {
        BitSet possible = new BitSet();
        int write = writesBefore;
        for (; write > 0 && !writes.get(write - 1).succeeded(); write--) {
            possible.set(write, !writes.get(write - 1).wasNotPerformed());
        }
        possible.set(write);
        for (int i = 0; i < DATA_LENGTH; i++) {
            if (!possible.get(bytes.get(i))) {
                faults.add("byte " + i + " is of write " + bytes.get(i) + ", and not of one of " + possible + " in "
                        + writes);
                return;
            }
        }
    }
}
