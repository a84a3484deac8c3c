package io.reactorrdma.internal.stream;

import java.net.InetAddress;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;

/** The hosts that have not answered on verbs, and are left alone for longer each time. Any thread. */
final class SilentHosts {
    static final int MAX_HOSTS = 4096;
    private static final long FIRST_NANOS = TimeUnit.SECONDS.toNanos(30);
    private static final long LONGEST_NANOS = TimeUnit.MINUTES.toNanos(10);

    private record Silence(long sinceNanos, long lastsNanos) {}

    private final LongSupplier clock;
    /** The oldest first. */
    private final Map<InetAddress, Silence> hosts = new LinkedHashMap<>();

    SilentHosts(LongSupplier clock) {
        this.clock = clock;
    }

    synchronized boolean contains(InetAddress host) {
        Silence silence = hosts.get(host);
        return silence != null && clock.getAsLong() - silence.sinceNanos < silence.lastsNanos;
    }

    /** Many connects that fail together count as one. */
    synchronized void add(InetAddress host) {
        if (contains(host)) {
            return;
        }
        Silence last = hosts.remove(host);
        hosts.put(
                host,
                new Silence(
                        clock.getAsLong(), last == null ? FIRST_NANOS : Math.min(2 * last.lastsNanos, LONGEST_NANOS)));
        if (hosts.size() > MAX_HOSTS) {
            hosts.remove(hosts.keySet().iterator().next());
        }
    }

    synchronized void remove(InetAddress host) {
        hosts.remove(host);
    }
}
