package io.reactorrdma.samples.soak;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.reactorrdma.Listener;
import io.reactorrdma.Rdma;
import io.reactorrdma.RdmaServer;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.endpoint.Address;
import io.reactorrdma.samples.support.Failure;
import io.reactorrdma.samples.support.Subprocess;
import java.io.BufferedReader;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import reactor.core.Disposable;
import reactor.core.Disposables;
import reactor.core.publisher.Mono;

/** The process that lives through the soak, and is measured between its rounds. */
@Command(
        name = "soak",
        description = "Runs mixed traffic with peers that are killed, and checks that nothing grows or is lost.")
public final class Soak implements Callable<Integer> {
    private static final int ROUNDS = 10;

    /** The JVM and the pools are still filling until then. */
    private static final int BASELINE_ROUND = 2;

    /** Calls before the first round, so that a slow machine is as warm as a fast one. */
    private static final int WARM_UP_CALLS = 20;

    private static final long CALLS_PER_PEER = 1L << 32;
    private static final Duration PATIENCE = Duration.ofSeconds(90);

    @Option(names = "--minutes", paramLabel = "N", description = "How long. Default: 10.")
    double minutes = 10;

    @Option(
            names = "--address",
            paramLabel = "ADDRESS",
            description = "With port 0; may be repeated. Default: shm, and fabric on loopback.")
    List<String> addresses = List.of();

    private final Ledger ledger = new Ledger();
    private final AtomicInteger answering = new AtomicInteger();
    private final AtomicLong calls = new AtomicLong();

    @Override
    public Integer call() throws IOException, InterruptedException {
        Failure.require(minutes > 0 && minutes <= 10_000, "--minutes takes a number above 0, up to 10000.");
        if (!ManagementFactory.getRuntimeMXBean().getInputArguments().containsAll(Footprint.STEADY_JVM)) {
            return runInSteadyJvm();
        }
        Rdma rdma = Rdma.builder().pollers(2).build();
        RdmaServer server = RdmaServer.create(rdma).handle(c -> answer(rdma, c));
        List<Listener> listeners = (addresses.isEmpty()
                        ? List.of("shm://soak-" + ProcessHandle.current().pid(), "tcp://127.0.0.1:0")
                        : addresses)
                .stream().map(server::bindNow).toList();
        Footprint baseline = Footprint.take();
        Footprint now = baseline;
        warmUp(rdma, listeners);
        for (int round = 1; round <= ROUNDS; round++) {
            runRound(rdma, listeners, (long) (minutes * TimeUnit.MINUTES.toNanos(1) / ROUNDS));
            now = Footprint.take();
            baseline = round == BASELINE_ROUND ? now : baseline;
            System.out.println("Round " + round + ": " + now + "; " + ledger);
        }
        List<String> problems = new ArrayList<>(ledger.problems());
        now.growthSince(baseline).forEach(name -> problems.add("Growth of " + name + " since round " + BASELINE_ROUND));
        rdma.dispose();
        System.out.println(problems.isEmpty() ? "The soak is clean." : String.join("\n", problems));
        return problems.isEmpty() ? 0 : 1;
    }

    private int runInSteadyJvm() throws IOException, InterruptedException {
        List<String> command = Subprocess.java(Subprocess.MAIN, "soak", "--minutes=" + minutes);
        command.removeIf(word -> word.startsWith("-XX:"));
        command.addAll(1, Footprint.STEADY_JVM);
        addresses.forEach(address -> command.add("--address=" + address));
        Process steady = new ProcessBuilder(command).inheritIO().start();
        Runtime.getRuntime().addShutdownHook(new Thread(steady::destroy));
        return steady.waitFor();
    }

    private Mono<Void> answer(Rdma rdma, Connection connection) {
        answering.incrementAndGet();
        // Apart from the handler, which an abort would cancel before it has counted.
        Traffic.answer(rdma, connection)
                .doFinally(signal -> answering.decrementAndGet())
                .subscribe(count -> ledger.onReceived(Traffic.callOf(connection), count), ledger::onProblem);
        return connection.onDispose();
    }

    private void warmUp(Rdma rdma, List<Listener> listeners) throws InterruptedException {
        System.out.println("Warming up");
        long deadline = System.nanoTime() + PATIENCE.toNanos();
        while (ledger.isCleanAndShortOf(WARM_UP_CALLS) && System.nanoTime() - deadline < 0) {
            runRound(rdma, listeners, 0);
        }
    }

    /** A round has at least one life of a peer for each listener. */
    private void runRound(Rdma rdma, List<Listener> listeners, long nanos) throws InterruptedException {
        long end = System.nanoTime() + nanos;
        List<Thread> keepers = listeners.stream()
                .map(listener -> new Thread(() -> keepPeers(rdma, listener.address(), end)))
                .toList();
        keepers.forEach(Thread::start);
        for (Thread keeper : keepers) {
            keeper.join();
        }
        Mono.fromSupplier(answering::get)
                .delaySubscription(Duration.ofMillis(200))
                .repeat()
                .filter(count -> count == 0)
                .blockFirst(PATIENCE);
        ledger.settle();
    }

    private void keepPeers(Rdma rdma, Address ours, long endNanos) {
        try {
            do {
                liveOnce(rdma, ours);
            } while (System.nanoTime() - endNanos < 0);
        } catch (IOException | RuntimeException e) {
            ledger.onProblem(e);
        }
    }

    /** Starts a peer, calls it while it calls us, and kills it at a random moment. */
    private void liveOnce(Rdma rdma, Address ours) throws IOException {
        String theirs = ours.scheme().equals("shm")
                ? ours + "-peer"
                : ours.toString().replaceFirst(":" + ours.port() + "(?=$|\\?)", ":0");
        List<String> command = Subprocess.java(
                SoakPeer.class.getName(), ours.toString(), theirs, Long.toString(calls.addAndGet(CALLS_PER_PEER)));
        command.remove("-XX:+AlwaysPreTouch");
        Process peer = new ProcessBuilder(command).redirectErrorStream(true).start();
        AtomicBoolean killed = new AtomicBoolean();
        Disposable.Swap killer = Disposables.swap();
        killer.update(killAfter(peer, killed, PATIENCE));
        Mono<Void> ourCalls = Mono.empty();
        try (BufferedReader lines = peer.inputReader(UTF_8)) {
            for (String line = lines.readLine(); line != null; line = lines.readLine()) {
                List<String> words = List.of(line.split(" ", -1));
                if (line.startsWith(SoakPeer.LISTENING)) {
                    killer.update(killAfter(
                            peer,
                            killed,
                            Duration.ofMillis(ThreadLocalRandom.current().nextInt(100, 4000))));
                    ourCalls = Mono.fromFuture(
                            callUntilDead(rdma, words.get(1), killed).toFuture());
                } else if (line.startsWith(SoakPeer.CLOSED)) {
                    ledger.onAcknowledged(Long.parseLong(words.get(1)), Integer.parseInt(words.get(2)));
                } else {
                    ledger.onProblem("A peer said: " + line);
                }
            }
            int status = peer.onExit().join().exitValue();
            Failure.require(status == 128 + 9, "A peer ended by itself, with status " + status);
            ourCalls.block(PATIENCE);
            ledger.onKill();
        } finally {
            killer.dispose();
            peer.destroyForcibly();
        }
    }

    /** By its handle, which leaves what it has printed to be read. */
    private static Disposable killAfter(Process peer, AtomicBoolean killed, Duration delay) {
        return Mono.delay(delay).subscribe(tick -> {
            killed.set(true);
            peer.toHandle().destroyForcibly();
        });
    }

    private Mono<Void> callUntilDead(Rdma rdma, String address, AtomicBoolean killed) {
        return Mono.defer(() -> Traffic.call(rdma, address, calls.incrementAndGet()))
                .doOnNext(count -> ledger.onOwnCall())
                .repeat()
                .onErrorComplete(error -> killed.get() && Traffic.isOfADeath(error))
                .then();
    }
}
