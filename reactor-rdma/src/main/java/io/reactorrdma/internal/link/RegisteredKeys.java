package io.reactorrdma.internal.link;

import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.memory.Domain;
import io.reactorrdma.internal.memory.RegionSlice;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Keys that are registrations with remote rights, in a domain that only one link has. They are made and ended off the
 * poller. Those that are left when the link ends go with its domain.
 */
final class RegisteredKeys implements Keys {
    private final Link link;
    private final Domain domain;
    private final RegionSlice slice;
    private final List<Range> ranges;
    private final int rights;

    // The worker's while it has a job, and else the poller's.
    private final long[] registrations;
    private final long[] keys;

    private boolean working;
    private boolean registered;
    private @Nullable RdmaException failure;

    RegisteredKeys(Link link, RegionSlice slice, List<Range> ranges, int rights) {
        this.link = link;
        this.slice = slice;
        this.ranges = ranges;
        this.rights = rights;
        domain = link.queues().domain();
        registrations = new long[ranges.size()];
        keys = new long[ranges.size()];
    }

    @Override
    public boolean open(Operation operation) {
        if (failure != null) {
            throw failure;
        }
        return become(true, this::register);
    }

    @Override
    public boolean invalidate(Operation operation) {
        return become(false, this::deregister);
    }

    private boolean become(boolean wanted, Runnable job) {
        if (registered != wanted && !working) {
            working = true;
            link.memories().worker().execute(() -> {
                RdmaException error = attempt(job);
                link.poller().execute(() -> {
                    working = false;
                    registered = wanted && error == null;
                    failure = error;
                    link.wake();
                });
            });
        }
        return registered == wanted;
    }

    private @Nullable RdmaException attempt(Runnable job) {
        try {
            job.run();
            return null;
        } catch (RuntimeException | Error e) {
            deregister();
            return Failures.ofWorker(e);
        }
    }

    private void register() {
        for (int i = 0; i < registrations.length; i++) {
            Domain.Key made = domain.registerKey(
                    slice.memory(), ranges.get(i).address(), ranges.get(i).length(), rights);
            registrations[i] = made.registration();
            keys[i] = made.key();
        }
    }

    private void deregister() {
        Arrays.stream(registrations).forEach(domain::deregister);
        Arrays.fill(registrations, 0);
    }

    @Override
    public void close() {}

    @Override
    public long address(int index) {
        return ranges.get(index).address();
    }

    @Override
    public long key(int index) {
        return keys[index];
    }
}
