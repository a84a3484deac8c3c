package io.reactorrdma.bench;

import static io.reactorrdma.bench.Metric.BANDWIDTH;
import static io.reactorrdma.bench.Metric.HEAP;
import static io.reactorrdma.bench.Metric.P50;
import static io.reactorrdma.bench.Metric.P99;
import static io.reactorrdma.bench.Metric.RATE;

import io.reactorrdma.bench.worker.Work;
import io.reactorrdma.bench.worker.Work.Kind;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.stream.IntStream;

/** What is measured, against what, and the targets. The heats of one group share their processes. */
final class Programme {
    static final String SOFT_ROCE = "Soft-RoCE";

    private static final int MIB = 1 << 20;
    private static final String SHM = "shm";
    private static final String TCP = "tcp://127.0.0.1:0";
    private static final Work PING = new Work(Kind.ROUND_TRIP, 64);
    private static final Work STREAM = new Work(Kind.STREAM, 64);
    private static final Work LONG = new Work(Kind.STREAM, MIB);

    private final Path root;
    private final List<Integer> cpus;

    Programme(Path root, List<Integer> cpus) {
        this.root = root;
        this.cpus = cpus;
    }

    private Workers ours(String address) {
        return new Workers("ours", "ours", address, cpus);
    }

    private Workers resting(String address) {
        return new Workers("ours", "ours-default", address, cpus);
    }

    private Contestant aeron(String medium, Work work) {
        return new Workers("Aeron " + medium.toUpperCase(Locale.ROOT), "aeron", medium, cpus).doing(work);
    }

    private Contestant jucx(String transport, Work work) {
        return new Workers("JUCX " + transport, "jucx", transport, cpus).doing(work);
    }

    private Contestant busyNetty(Work work) {
        return new Workers("Reactor Netty, busy-waiting", "netty", "busy", cpus).doing(work);
    }

    private Contestant netty(Work work) {
        return new Workers("Reactor Netty", "netty", "sleeping", cpus).doing(work);
    }

    private static Heat heat(String title, Workers ours, Work work, Metric... metrics) {
        return Heat.of(title, work.size(), ours.doing(work), metrics);
    }

    List<List<Heat>> onHost() {
        Workers copying = ours(SHM);
        Workers counting = resting(SHM);
        Memcpy memcpy = new Memcpy(root, MIB, cpus.get(1));
        return List.of(
                List.of(heat("shm, 64 B round trip", ours(SHM), PING, P50, P99)
                        .against(jucx("sm", PING), 0.6)
                        .against(aeron("ipc", PING), 2.0)),
                List.of(heat("shm, 64 B stream", ours(SHM), STREAM, RATE).against(aeron("ipc", STREAM), 1.0)),
                List.of(heat("shm, 1 MiB messages", ours(SHM), LONG, BANDWIDTH)
                        .against(aeron("ipc", LONG), 1.0)
                        .against(jucx("sm", LONG), 1.0)),
                List.of(
                        heat("shm, 1 MiB write", copying, new Work(Kind.WRITE, MIB), BANDWIDTH)
                                .against(memcpy, 0.8),
                        heat("shm, 1 MiB read", copying, new Work(Kind.READ, MIB), BANDWIDTH)
                                .against(memcpy, 0.8)),
                List.of(heat("tcp, 64 B round trip", ours(TCP), PING, P50)
                        .against(netty(PING), 0.7)
                        .against(busyNetty(PING), 0.85)
                        .against(jucx("tcp", PING), 1.0)),
                List.of(heat("tcp, 64 B stream", ours(TCP), STREAM, RATE)
                        .against(netty(STREAM), 4.0)
                        .against(aeron("udp", STREAM), 1.0)),
                List.of(heat("tcp, 1 MiB messages", ours(TCP), LONG, BANDWIDTH)
                        .against(netty(LONG), 1.0)
                        .against(busyNetty(LONG), 1.0)),
                withTls("64 B round trip", PING, P50),
                withTls("1 MiB messages", LONG, BANDWIDTH),
                List.of(
                        heat(
                                        "heap of a message on receive(decoder)",
                                        counting,
                                        new Work(Kind.HEAP_OF_RECEIVE, 64),
                                        HEAP)
                                .atMost(0),
                        heat("heap of a send, write, read or flush", counting, new Work(Kind.HEAP_OF_MONO, 64), HEAP)
                                .atMost(128),
                        heat("heap of an atomic, with its Long", counting, new Work(Kind.HEAP_OF_ATOMIC, 64), HEAP)
                                .atMost(128)),
                rsocket("shm", SHM, 0.25),
                rsocket("tcp", TCP, 0.8),
                settings("shm", SHM, 100_000),
                settings("tcp", TCP, 10_000),
                sizes("shm", SHM),
                sizes("tcp", TCP));
    }

    private List<Heat> withTls(String title, Work work, Metric metric) {
        return List.of(heat("tcp with TLS, " + title, new Workers("ours", "ours-tls", TCP, cpus), work, metric)
                .against(
                        new Workers("Reactor Netty with TLS, busy-waiting", "netty-tls", "busy", cpus).doing(work),
                        1.0));
    }

    private List<Heat> rsocket(String name, String address, double target) {
        return List.of(
                heat(name + ", RSocket request and response", new Workers("ours", "rsocket", address, cpus), PING, P50)
                        .against(new Workers("RSocket over TCP", "rsocket-netty", "sleeping", cpus).doing(PING), target)
                        .against(
                                new Workers("RSocket over TCP, busy-waiting", "rsocket-netty", "busy", cpus)
                                        .doing(PING),
                                target));
    }

    /** Ours in other settings and uses, beside ours at its best. */
    private List<Heat> settings(String name, String address, int rate) {
        Workers busy = ours(address);
        Workers resting = resting(address);
        Workers crowded = new Workers("ours", "ours-default", address, cpus.subList(0, 1));
        Contestant best = busy.doing("busy, on the poller", PING);
        List<Heat> heats = new ArrayList<>(List.of(
                heat(name + ", default idling", resting, PING, P50, P99).against(best, null),
                heat(name + ", from another thread", resting, new Work(Kind.BLOCKING, 64), P50)
                        .against(best, null),
                heat(name + ", both ends on one CPU", crowded, PING, P50).against(best, null),
                heat(name + ", expose, read 4 KiB and revoke", busy, new Work(Kind.GRANT, 4096), P50)
                        .against(best, null)));
        for (int perSecond : new int[] {1000, rate}) {
            Work paced = new Work(Kind.FIXED_RATE, 64, perSecond);
            heats.add(heat(
                            String.format(Locale.ROOT, "%s, %,d a second to a server that idles", name, perSecond),
                            resting,
                            paced,
                            P50,
                            P99)
                    .against(busy.doing("a busy server", paced), null));
        }
        for (int count : new int[] {100, 1000}) {
            String many = String.format(Locale.ROOT, "%,d connections", count);
            heats.add(heat(name + ", one busy among " + many, busy, new Work(Kind.AMONG_IDLE, 64, count), P50)
                    .against(busy.doing("1 connection", PING), null));
            heats.add(heat(name + ", round trips on all of " + many, busy, new Work(Kind.ALL_BUSY, 64, count), RATE)
                    .against(busy.doing("1 connection", PING), null));
        }
        return heats;
    }

    /** On both sides of each size at which the method changes. */
    private List<Heat> sizes(String name, String address) {
        Workers workers = ours(address);
        return IntStream.of(8, 512, 4 << 10, 8 << 10, 32 << 10, 64 << 10, 256 << 10, 2 * MIB, 8 * MIB, 64 * MIB)
                .mapToObj(size ->
                        heat(name + ", stream of " + shown(size), workers, new Work(Kind.STREAM, size), BANDWIDTH))
                .toList();
    }

    private static String shown(int size) {
        return size >= MIB ? size / MIB + " MiB" : size >= 1024 ? size / 1024 + " KiB" : size + " B";
    }

    List<List<Heat>> inGuest(String host) {
        String address = "verbs://" + host + ":0";
        Workers busy = ours(address);
        // The target of a write or read has nothing to do. perftest's sleeps, and a spinning one slows the device.
        Workers resting = resting(address);
        int size = 64 << 10;
        return List.of(List.of(
                heat(SOFT_ROCE + ", 64 KiB write", resting, new Work(Kind.WRITE, size), BANDWIDTH)
                        .against(new Perftest("ib_write_bw", size, host), 0.9),
                heat(SOFT_ROCE + ", 64 KiB read", resting, new Work(Kind.READ, size), BANDWIDTH)
                        .against(new Perftest("ib_read_bw", size, host), 0.9),
                heat(SOFT_ROCE + ", 64 B round trip", busy, PING, P50)
                        .against(new Perftest("ib_send_lat", 64, host), 1.5),
                heat(SOFT_ROCE + ", fetch-and-add", busy, new Work(Kind.ATOMIC_LATENCY, 8), P50)
                        .against(new Perftest("ib_atomic_lat", 8, host), 1.5)));
    }
}
