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
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What is measured, against what, and the targets. The heats of one group share their processes. */
final class Programme {

    private static final int MIB = 1 << 20;
    private static final String SHM = "shm";
    private static final String TCP = "tcp://127.0.0.1:0";
    private static final Work PING = new Work(Kind.ROUND_TRIP, 64);
    private static final Work STREAM = new Work(Kind.STREAM, 64);
    private static final Work ENCODED = new Work(Kind.ENCODED_STREAM, 64);
    private static final Work LONG_ENCODED = new Work(Kind.ENCODED_STREAM, MIB);
    private static final Work LONG = new Work(Kind.STREAM, MIB);

    private final Path root;
    private final List<Integer> cpus;
    private final boolean hasVirtualThreads;

    Programme(Path root, List<Integer> cpus, boolean hasVirtualThreads) {
        this.hasVirtualThreads = hasVirtualThreads;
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

    List<List<Heat>> all() {
        return Stream.of(onShm(), onTcp(), asAService(), underNetty(), others())
                .flatMap(List::stream)
                .toList();
    }

    private List<List<Heat>> onShm() {
        Workers copying = ours(SHM);
        Workers many = ours(SHM);
        Workers lengths = ours(SHM);
        Contestant memcpy = new CProgram("memcpy", root.resolve("it/c/copy_rate.c"), cpus.subList(1, 2), List.of(MIB));
        return List.of(
                List.of(heat("shm, 64 B round trip", ours(SHM), PING, P50, P99)
                        .against(aeron("ipc", PING), 1.2)
                        .against(jucx("sm", PING), 0.6)),
                List.of(heat("shm, 64 B stream", ours(SHM), ENCODED, RATE).against(aeron("ipc", ENCODED), 1.1)),
                List.of(heat(
                                "shm, 64 B stream from an application thread",
                                onOnePoller(),
                                new Work(Kind.THREAD_STREAM, 64),
                                RATE)
                        .against(ours(SHM).doing("ours on the poller", ENCODED), 0.5)),
                List.of(heat(
                                "shm, send and wait on an application thread",
                                onOnePoller(),
                                new Work(Kind.THREAD_ROUND_TRIP, 64),
                                P50)
                        .against(ours(SHM).doing("ours on the poller", PING), 5.0)),
                List.of(heat(
                                "shm, round trips on all of 1,000 connections",
                                many,
                                new Work(Kind.ALL_BUSY, 64, 1000),
                                RATE)
                        .against(many.doing("1 connection", PING), 0.33)),
                List.of(heat("shm, 1 MiB messages", ours(SHM), LONG_ENCODED, BANDWIDTH)
                        .against(aeron("ipc", LONG_ENCODED), 1.2)
                        .against(jucx("sm", LONG_ENCODED), 1.2)),
                List.of(heat("shm, 64 MiB messages", lengths, new Work(Kind.STREAM, 64 * MIB), BANDWIDTH)
                        .against(lengths.doing("our 1 MiB messages", LONG_ENCODED), 0.6)),
                List.of(
                        heat("shm, 1 MiB write", copying, new Work(Kind.WRITE, MIB), BANDWIDTH)
                                .against(memcpy, 0.95),
                        heat("shm, 1 MiB read", copying, new Work(Kind.READ, MIB), BANDWIDTH)
                                .against(memcpy, 0.95)));
    }

    private Workers onOnePoller() {
        return new Workers("ours", "ours", SHM, cpus, true);
    }

    private List<List<Heat>> onTcp() {
        Contestant inC = new CProgram("C, batching alike", root.resolve("it/c/tcp_stream.c"), cpus, cpus);
        return List.of(
                List.of(heat("tcp, 64 B round trip", ours(TCP), PING, P50)
                        .against(netty(PING), 0.7)
                        .against(busyNetty(PING), 0.85)
                        .against(jucx("tcp", PING), 1.0)),
                List.of(heat("tcp, 64 B stream", ours(TCP), ENCODED, RATE)
                        .against(netty(STREAM), 4.0)
                        .against(aeron("udp", ENCODED), 1.4)
                        .against(inC, 0.75)),
                List.of(heat("tcp, 1 MiB messages", ours(TCP), LONG, BANDWIDTH)
                        .against(netty(LONG), 1.0)
                        .against(busyNetty(LONG), 1.0)),
                withTls("64 B round trip", PING, P50),
                withTls("1 MiB messages", LONG, BANDWIDTH));
    }

    /** Nothing is pinned here, and every library has its default settings. */
    private List<List<Heat>> asAService() {
        List<Workers> ours = Stream.of(SHM, TCP)
                .map(address -> new Workers("ours", "ours-requests", address, cpus))
                .toList();
        List<Workers> peers = List.of(
                new Workers("gRPC-Java", "grpc-requests", "tcp", cpus),
                new Workers("RSocket over TCP", "rsocket-requests", "tcp", cpus));
        List<Heat> requests = new ArrayList<>(
                pair("100 B requests from one thread", new Work(Kind.REQUESTS, 100), P50, ours, peers, 0.25, 0.6));
        requests.addAll(
                pair("100 B requests from 64 threads", new Work(Kind.REQUESTS, 100, 64), RATE, ours, peers, 2, 1.5));
        if (hasVirtualThreads) {
            requests.addAll(pair(
                    "100 B requests from 1,000 virtual threads",
                    new Work(Kind.VIRTUAL_REQUESTS, 100, 1000),
                    RATE,
                    ours,
                    peers,
                    2,
                    1.5));
        }
        requests.addAll(pair(
                "requests with replies of 1 MB", new Work(Kind.REQUESTS, 1_000_000), BANDWIDTH, ours, peers, 2, 1.2));
        requests.addAll(pair(
                "requests with replies of 20 MB", new Work(Kind.REQUESTS, 20_000_000), BANDWIDTH, ours, peers, 2, 1.2));
        List<Heat> ranges = pair(
                "10,000 ranges of 16 files",
                new Work(Kind.RANGES, 2176, 10_000),
                P50,
                Stream.of(SHM, TCP)
                        .map(address -> new Workers("ours", "ours-ranges", address, cpus))
                        .toList(),
                List.of(
                        new Workers("Reactor Netty, reading", "netty-ranges", "read", cpus),
                        new Workers("Reactor Netty, from mappings", "netty-ranges", "mapped", cpus)),
                1 / 3.0,
                1);
        return List.of(requests, ranges);
    }

    /** One work on shm and on TCP, against the same peers. */
    private static List<Heat> pair(
            String title,
            Work work,
            Metric metric,
            List<Workers> ours,
            List<Workers> peers,
            double onShm,
            double onTcp) {
        Heat shm = heat("shm, " + title, ours.get(0), work, metric);
        Heat tcp = heat("tcp, " + title, ours.get(1), work, metric);
        for (Workers peer : peers) {
            shm = shm.against(peer.doing(work), onShm);
            tcp = tcp.against(peer.doing(work), onTcp);
        }
        return List.of(shm, tcp);
    }

    /** One program on each of Netty's transports. */
    private List<List<Heat>> underNetty() {
        Work call = new Work(Kind.ROUND_TRIP, 100);
        return List.of(
                onNetty("64 B echo", "channels", PING, P50, 0.15, 0.25),
                onNetty("stream of 64 KiB", "channels", new Work(Kind.STREAM, 64 << 10), BANDWIDTH, 1.5, 1.5),
                onNetty("gRPC unary call", "grpc-calls", call, P50, 0.6, null),
                onNetty("HTTP/1.1 request", "http", call, P50, 0.6, null));
    }

    private List<Heat> onNetty(
            String title, String program, Work work, Metric metric, double toTcp, @Nullable Double toUnix) {
        Contestant epoll = new Workers("epoll, TCP", program, "epoll", cpus).doing(work);
        Heat shm = heat("Netty on shm, " + title, new Workers("ours", program, "rdma", cpus), work, metric)
                .against(epoll, toTcp);
        return List.of(
                toUnix == null
                        ? shm
                        : shm.against(new Workers("epoll, Unix socket", program, "unix", cpus).doing(work), toUnix),
                heat("Netty on tcp, " + title, new Workers("ours", program, "fallback", cpus), work, metric)
                        .against(epoll, metric.moreIsBetter() ? 0.9 : 1.1));
    }

    private List<List<Heat>> others() {
        Workers counting = resting(SHM);
        return List.of(
                List.of(
                        heat(
                                        "heap of a message with an encoder and a decoder",
                                        counting,
                                        new Work(Kind.HEAP_OF_MESSAGE, 64),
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
                heat(
                                name + ", send and wait on an application thread, two pollers",
                                resting,
                                new Work(Kind.BLOCKING, 64),
                                P50)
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
        heats.add(heat(name + ", one busy among 1,000 connections", busy, new Work(Kind.AMONG_IDLE, 64, 1000), P50)
                .against(busy.doing("1 connection", PING), null));
        heats.add(heat(name + ", round trips on all of 100 connections", busy, new Work(Kind.ALL_BUSY, 64, 100), RATE)
                .against(busy.doing("1 connection", PING), null));
        heats.add(heat(name + ", 64 B stream of Message objects", busy, STREAM, RATE)
                .against(busy.doing("an encoder", ENCODED), null));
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
}
