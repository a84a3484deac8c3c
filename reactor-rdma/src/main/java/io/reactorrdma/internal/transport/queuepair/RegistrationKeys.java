package io.reactorrdma.internal.transport.queuepair;

import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.memory.ProtectionDomain;
import io.reactorrdma.internal.memory.RegionSlice;
import io.reactorrdma.internal.transport.ChannelContext;
import io.reactorrdma.internal.transport.ChannelErrors;
import io.reactorrdma.internal.transport.Operation;
import io.reactorrdma.internal.transport.RemoteKeys;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * Keys that are registrations with remote rights, in a domain that only one queue pair has. They are made and ended off
 * the poller. Those that are left when the queue pair ends go with its domain.
 */
final class RegistrationKeys implements RemoteKeys {
    private final ChannelContext context;
    private final Executor worker;
    private final ProtectionDomain domain;
    private final RegionSlice slice;
    private final List<Range> ranges;
    private final int rights;

    // The worker's while it has a job, and else the poller's.
    private final long[] registrations;
    private final long[] keys;

    private boolean working;
    private boolean registered;
    private @Nullable RdmaException failure;

    RegistrationKeys(
            ChannelContext context,
            Executor worker,
            ProtectionDomain domain,
            RegionSlice slice,
            List<Range> ranges,
            int rights) {
        this.context = context;
        this.worker = worker;
        this.slice = slice;
        this.ranges = ranges;
        this.rights = rights;
        this.domain = domain;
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
            worker.execute(() -> {
                RdmaException error = attempt(job);
                context.execute(() -> {
                    working = false;
                    registered = wanted && error == null;
                    failure = error;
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
            return ChannelErrors.ofWorker(e);
        }
    }

    private void register() {
        for (int i = 0; i < registrations.length; i++) {
            ProtectionDomain.Key made = domain.registerKey(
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

    @Override
    public boolean locksMemoryAnew() {
        return true;
    }
}
