package io.reactorrdma.internal.bootstrap;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.internal.loop.BlockingExecutor;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.regex.Pattern;

/** Looks up hosts on threads of its own, so that a silent name server holds up nothing else. Any thread. */
public final class NameResolver {
    private static final int MAX_THREADS = 256;

    private static final Pattern NUMERIC = Pattern.compile(".*:.*|((25[0-5]|2[0-4]\\d|1?\\d?\\d)(\\.(?!$)|$)){4}");

    private final Map<String, List<Consumer<List<InetAddress>>>> underWay = new HashMap<>();
    private final BlockingExecutor threads;

    NameResolver(String name) {
        threads = new BlockingExecutor(name, MAX_THREADS);
    }

    /** Gives every address of the host, the system's first choice first; none if it is not known. */
    void lookUp(String host, Consumer<List<InetAddress>> done) {
        if (NUMERIC.matcher(host).matches() && !host.contains("%")) {
            done.accept(find(host));
            return;
        }
        if (join(host, done)) {
            threads.execute(() -> {
                List<InetAddress> found = List.of();
                try {
                    found = find(host);
                } finally {
                    for (Consumer<List<InetAddress>> waiter : takeWaiters(host)) {
                        waiter.accept(found);
                    }
                }
            });
        }
    }

    /** All that want one host share a look-up. Returns whether this is the first of them. */
    private synchronized boolean join(String host, Consumer<List<InetAddress>> done) {
        List<Consumer<List<InetAddress>>> waiters = underWay.computeIfAbsent(host, any -> new ArrayList<>());
        waiters.add(done);
        return waiters.size() == 1;
    }

    private synchronized List<Consumer<List<InetAddress>>> takeWaiters(String host) {
        return requireNonNull(underWay.remove(host));
    }

    /** Returns the address that a text spells out, if it does. It asks no name server. */
    static Optional<InetAddress> parse(String text) {
        return NUMERIC.matcher(text).matches()
                ? find(text.contains(":") ? "[" + text + "]" : text).stream().findFirst()
                : Optional.empty();
    }

    private static List<InetAddress> find(String host) {
        try {
            return List.of(InetAddress.getAllByName(host));
        } catch (UnknownHostException e) {
            return List.of();
        }
    }

    /** Returns what a client dials for a host: given a listener's wildcard, it takes that for this machine. */
    public static InetAddress toDial(InetAddress host) {
        return host.isAnyLocalAddress()
                ? find(host instanceof Inet4Address ? "127.0.0.1" : "::1").get(0)
                : host;
    }

    void shutdown() {
        threads.shutdown();
    }
}
