package io.reactorrdma.internal.link;

import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.jni.NativeLibrary;
import io.reactorrdma.internal.jni.Transports;
import io.reactorrdma.internal.memory.Domain;
import io.reactorrdma.internal.memory.Memories;
import io.reactorrdma.internal.poller.Latch;
import io.reactorrdma.internal.poller.Poller;
import io.reactorrdma.internal.poller.Watchdog;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;

/** The pollers of one {@code Rdma}, and the order in which it all ends. Any thread. */
public final class Stations {
    private final List<Station> all = new ArrayList<>();
    private final Memories memories;
    private final Watchdog watchdog;
    private final Resolver resolver;
    private final AtomicInteger turn = new AtomicInteger();
    private final AtomicBoolean stopping = new AtomicBoolean();
    private final Outages outages = new Outages();
    private final Latch ended = new Latch();

    /** Starts a poller for each of {@code cpus}, pinned unless that is negative. */
    public Stations(String name, int[] cpus, Duration spin, Mask mask, long budget) {
        NativeLibrary.load();
        memories = new Memories(name, budget, this::onDeviceGone);
        watchdog = new Watchdog(name + "-watchdog", memories.worker());
        resolver = new Resolver(name + "-resolver");
        try {
            for (int cpu : cpus) {
                all.add(new Station(
                        Poller.start(name + "-poller-" + all.size(), cpu, spin, watchdog),
                        memories,
                        resolver,
                        mask,
                        outages));
            }
        } catch (RdmaException e) {
            all.forEach(station -> station.poller().shutdown(() -> {}));
            throw e;
        }
        watchdog.start();
    }

    public List<Station> all() {
        return Collections.unmodifiableList(all);
    }

    /** Returns the stations in turn. */
    public Station next() {
        return all.get(Math.floorMod(turn.getAndIncrement(), all.size()));
    }

    /** Returns the station of the settings' group, or else the next. */
    public Station next(Settings settings) {
        return settings.group().map(Group::station).orElseGet(this::next);
    }

    public Memories memories() {
        return memories;
    }

    public Outages outages() {
        return outages;
    }

    /** Its links end, and then all that was open on it is closed. A device of that name is used when there is one. */
    private void onDeviceGone(Domain domain) {
        Station first = all.get(0);
        first.poller()
                .execute(() -> outages.begin(
                        "The device " + domain.device(),
                        "it was removed or reset",
                        first,
                        () -> memories.shared(
                                domain.transport(), Transports.table(domain.transport()), domain.device()),
                        () -> true));
        AtomicInteger using = new AtomicInteger(all.size());
        for (Station station : all) {
            station.poller()
                    .execute(() -> station.drop(domain, () -> {
                        if (using.decrementAndGet() == 0) {
                            memories.worker().execute(() -> memories.close(domain));
                        }
                    }));
        }
    }

    public boolean isStopping() {
        return stopping.get();
    }

    /** Opens when the pollers have ended and all memory is freed. */
    public Latch ended() {
        return ended;
    }

    /** Ends the pollers, frees the memory that they used, and runs {@code last}. Only the first call counts. */
    public void shutdown(Runnable last) {
        if (stopping.getAndSet(true)) {
            return;
        }
        AtomicInteger running = new AtomicInteger(all.size());
        for (Station station : all) {
            station.poller().shutdown(() -> {
                if (running.decrementAndGet() == 0) {
                    memories.worker().execute(() -> free(last));
                }
            });
        }
    }

    private void free(Runnable last) {
        Throwable failure = null;
        try {
            all.forEach(Station::close);
            failure = memories.close();
            last.run();
        } finally {
            watchdog.stop();
            resolver.shutdown();
            memories.worker().shutdown();
            ended.open(failure);
        }
    }
}
