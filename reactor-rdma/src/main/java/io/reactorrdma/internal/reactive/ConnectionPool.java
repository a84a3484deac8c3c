package io.reactorrdma.internal.reactive;

import static java.util.stream.Collectors.joining;

import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Message;
import io.reactorrdma.endpoint.Address;
import io.reactorrdma.internal.loop.LogThrottle;
import io.reactorrdma.internal.loop.TimerQueue;
import io.reactorrdma.internal.loop.VoidPromise;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import reactor.core.Disposable;
import reactor.core.Disposables;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;
import reactor.util.Logger;
import reactor.util.Loggers;

/**
 * One connection to each of some addresses, made again after a pause for as long as they are asked for. Any
 * thread.
 */
public final class ConnectionPool {
    private static final Logger LOG = Loggers.getLogger(ConnectionPool.class);
    private static final long FIRST_PAUSE_MILLIS = 20;
    private static final long LONGEST_PAUSE_MILLIS = 2000;

    private final Function<Address, Mono<Connection>> connector;
    private final Scheduler timer;
    private final long longestPauseMillis;
    private final Listener listener;
    private final List<Server> servers;
    private final AtomicInteger turn = new AtomicInteger();
    private final LogThrottle log = new LogThrottle();

    // Guarded by this.
    /** With those that take no more requests, and are still answering. */
    private final Set<Connection> open = new HashSet<>();

    private VoidPromise change = new VoidPromise();
    private boolean isClosed;

    /** What counts its connections. */
    public interface Listener {
        /** By one more or one fewer that takes requests. */
        void onConnections(int change);

        void onConnectFailed();
    }

    /** One connection, with the count of its requests. */
    public static final class Link {
        private final Server server;
        private final Connection connection;
        private final AtomicInteger busy = new AtomicInteger();

        private Link(Server server, Connection connection) {
            this.server = server;
            this.connection = connection;
        }

        public Mono<Message> request(Message message) {
            return Mono.using(busy::incrementAndGet, any -> connection.request(message), any -> busy.decrementAndGet())
                    .doOnSuccess(reply -> server.onServed());
        }

        /** One whose peer takes no requests, or none yet, is the last choice. */
        private long load() {
            return busy.get()
                    + (connection instanceof DefaultConnection ours && ours.isServed() ? 0L : Integer.MAX_VALUE);
        }

        /** Gives it no more requests. It may be called again. */
        public void retire(String why) {
            server.onLost(this, why);
        }
    }

    public ConnectionPool(
            List<Address> addresses,
            Function<Address, Mono<Connection>> connector,
            Scheduler timer,
            Duration connectTimeout,
            Listener listener) {
        // So that a request that waits sees several tries.
        longestPauseMillis = Math.max(
                FIRST_PAUSE_MILLIS, Math.min(LONGEST_PAUSE_MILLIS, TimerQueue.nanos(connectTimeout) / 5_000_000));
        this.connector = connector;
        this.timer = timer;
        this.listener = listener;
        servers = addresses.stream().map(Server::new).toList();
    }

    /** Returns the least busy connection, if there is any, and begins those that are due. Equals take turns. */
    public @Nullable Link pick() {
        Link best = null;
        int first = servers.size() == 1 ? 0 : turn.getAndIncrement();
        for (int i = 0; i < servers.size(); i++) {
            Server server = servers.get(Math.floorMod((long) first + i, servers.size()));
            Link link = server.link;
            if (link == null) {
                server.connectIfDue();
            } else if (best == null || link.load() < best.load()) {
                best = link;
            }
        }
        return best;
    }

    /** Returns what completes when {@link #pick} is worth calling again. Get it before the call that finds none. */
    public synchronized VoidPromise nextChange() {
        return change;
    }

    private void announce() {
        VoidPromise told;
        synchronized (this) {
            told = change;
            change = isClosed ? told : new VoidPromise();
        }
        told.complete(null);
    }

    public synchronized boolean isClosed() {
        return isClosed;
    }

    /** Says what became of each address. */
    public String describe() {
        return servers.stream()
                .map(server -> server.address + ": " + server.lastFailure)
                .collect(joining(" "));
    }

    /** Makes no more connections, and returns those that have not ended. */
    public List<Connection> close() {
        List<Connection> left;
        synchronized (this) {
            isClosed = true;
            left = List.copyOf(open);
        }
        servers.forEach(Server::stop);
        announce();
        return left;
    }

    private final class Server {
        final Address address;
        /** Set while it connects, is connected or pauses. */
        final AtomicBoolean isTaken = new AtomicBoolean();

        volatile @Nullable Link link;
        volatile String lastFailure = "It has not answered.";
        volatile boolean hasConnected;
        volatile long pauseMillis = FIRST_PAUSE_MILLIS;
        volatile Disposable connecting = Disposables.disposed();

        Server(Address address) {
            this.address = address;
        }

        void connectIfDue() {
            if (!isTaken.get() && isTaken.compareAndSet(false, true) && !isClosed()) {
                connecting = Mono.defer(() -> connector.apply(address)).subscribe(this::onConnected, error -> {
                    String why = String.valueOf(error.getMessage());
                    report(why);
                    listener.onConnectFailed();
                    pause(why);
                });
            }
        }

        /** A request's timeout hides the cause, as does another server. One that has worked may be restarting. */
        private void report(String why) {
            if (!why.equals(lastFailure)) {
                log.log(hasConnected ? LOG::info : LOG::warn, "A requester cannot connect to " + address + ". " + why);
            }
        }

        private void onConnected(Connection connection) {
            hasConnected = true;
            Link made = new Link(this, connection);
            synchronized (ConnectionPool.this) {
                if (isClosed) {
                    connection.dispose();
                    return;
                }
                open.add(connection);
                link = made;
                listener.onConnections(1);
            }
            connection.onClose().subscribe(reason -> {
                synchronized (ConnectionPool.this) {
                    open.remove(connection);
                }
                made.retire(reason.message());
            });
            announce();
        }

        /** Only a reply shows that it is well: a server may close each connection that it gets. */
        void onServed() {
            if (pauseMillis != FIRST_PAUSE_MILLIS) {
                pauseMillis = FIRST_PAUSE_MILLIS;
            }
        }

        void onLost(Link lost, String why) {
            if (drop(lost)) {
                pause(why);
            }
        }

        private boolean drop(@Nullable Link lost) {
            synchronized (ConnectionPool.this) {
                if (lost == null || link != lost) {
                    return false;
                }
                link = null;
                listener.onConnections(-1);
                return true;
            }
        }

        /** For a random part of the time, so that a server's clients do not all come back at once. */
        private void pause(String why) {
            lastFailure = why;
            long millis = pauseMillis;
            pauseMillis = Math.min(2 * millis, longestPauseMillis);
            timer.schedule(
                    () -> {
                        isTaken.set(false);
                        announce();
                    },
                    ThreadLocalRandom.current().nextLong(millis / 2, millis + 1),
                    TimeUnit.MILLISECONDS);
        }

        void stop() {
            connecting.dispose();
            drop(link);
        }
    }
}
