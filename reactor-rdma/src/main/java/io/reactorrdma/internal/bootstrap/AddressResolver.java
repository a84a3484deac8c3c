package io.reactorrdma.internal.bootstrap;

import io.reactorrdma.endpoint.Address;
import io.reactorrdma.error.ConnectFailedException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.loop.EventExecutor;
import io.reactorrdma.internal.memory.MemoryErrors;
import io.reactorrdma.internal.transport.Addresses;
import io.reactorrdma.internal.transport.ChannelErrors;
import java.net.InetAddress;
import java.util.List;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * Does the slow part of using an address off the poller: looking up its host, and loading its transport. Any thread.
 */
public final class AddressResolver {
    private final NameResolver names;
    private final Executor worker;

    AddressResolver(NameResolver names, Executor worker) {
        this.names = names;
        this.worker = worker;
    }

    /**
     * Runs a job for an address, off the loop unless the address is on shm, and gives its result or failure to the
     * loop. If that has ended by then, the failure runs on another thread.
     */
    <T> void prepare(
            EventExecutor loop, Address address, Supplier<T> job, Consumer<T> done, Consumer<RdmaException> failed) {
        Runnable whole = () -> {
            if (!loop.execute(attempt(job, done, failed))) {
                failed.accept(MemoryErrors.disposed());
            }
        };
        if (Addresses.isShm(address)) {
            whole.run();
        } else {
            worker.execute(whole);
        }
    }

    /** Like {@link #prepare}, for a job that is given the addresses of the host; none on shm. */
    public <T> void resolve(
            EventExecutor loop,
            Address address,
            Function<List<InetAddress>, T> job,
            Consumer<T> done,
            Consumer<RdmaException> failed) {
        if (Addresses.isShm(address)) {
            prepare(loop, address, () -> job.apply(List.of()), done, failed);
        } else {
            names.lookUp(
                    address.host(),
                    hosts -> prepare(loop, address, () -> job.apply(known(address, hosts)), done, failed));
        }
    }

    private static List<InetAddress> known(Address address, List<InetAddress> hosts) {
        if (hosts.isEmpty()) {
            throw unknown(address);
        }
        return hosts;
    }

    private static <T> Runnable attempt(Supplier<T> job, Consumer<T> done, Consumer<RdmaException> failed) {
        try {
            T result = job.get();
            return () -> {
                try {
                    done.accept(result);
                } catch (RdmaException e) {
                    failed.accept(e);
                }
            };
        } catch (RuntimeException | Error e) {
            return () -> failed.accept(ChannelErrors.ofWorker(e));
        }
    }

    static ConnectFailedException unknown(Address address) {
        return new ConnectFailedException(
                "The host of " + address + " is not known. Check its spelling, or give its IP address.");
    }
}
