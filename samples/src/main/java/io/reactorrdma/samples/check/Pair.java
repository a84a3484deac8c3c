package io.reactorrdma.samples.check;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.endpoint.Address;
import io.reactorrdma.samples.check.EndProcess.Heard;
import io.reactorrdma.samples.support.Failure;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Keeps both ends running. After a failed case they are replaced, so that it cannot spoil the next. */
final class Pair implements AutoCloseable {
    private static final long LEAST_START_SECONDS = 60;

    private final Machine server;
    private final Machine client;
    private final Duration timeout;
    private final List<EndProcess> ends = new CopyOnWriteArrayList<>();
    private BlockingQueue<Heard> notes = new LinkedBlockingQueue<>();
    private @Nullable Address address;
    private boolean exiting;

    Pair(Machine server, Machine client, @Nullable Address address, Duration timeout) {
        this.server = server;
        this.client = client;
        this.address = address;
        this.timeout = timeout;
        Runtime.getRuntime().addShutdownHook(new Thread(this::exit));
    }

    /** Starts both ends, waits until they are ready, and returns lines that describe them. */
    List<String> start() throws InterruptedException {
        long seconds = Math.max(LEAST_START_SECONDS, timeout.toSeconds());
        launch(10 * seconds);
        Map<EndProcess, Note> ready = new HashMap<>();
        long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(seconds);
        List<EndProcess> both = List.copyOf(ends);
        while (ready.size() < both.size()) {
            Heard heard = notes.poll(deadline - System.nanoTime(), TimeUnit.NANOSECONDS);
            holdIfExiting();
            if (heard == null) {
                EndProcess late = both.get(ready.containsKey(both.get(0)) ? 1 : 0);
                throw new Failure("The " + late.role + " on " + late.machine.name() + " was not ready in " + seconds
                        + " s (" + Machine.lastWords(late.takeOutput()) + "). If it is only slow, raise --timeout.");
            }
            EndProcess end = heard.from();
            if (heard.note().kind() == Note.Kind.EXITED) {
                throw new Failure(
                        end.machine.explain(Integer.parseInt(heard.note().word(0)), end.takeOutput()));
            }
            ready.put(end, heard.note());
        }
        List<Note> answers =
                both.stream().map(end -> requireNonNull(ready.get(end))).toList();
        if (address == null) {
            address = defaultAddress(answers.get(0).word(1), answers.get(1).word(1));
        }
        return List.of(
                "server   " + server.name() + ", process " + answers.get(0).word(0),
                "client   " + client.name() + ", process " + answers.get(1).word(0),
                "address  " + address);
    }

    private synchronized void launch(long patienceSeconds) throws InterruptedException {
        holdIfExiting();
        notes = new LinkedBlockingQueue<>();
        ends.add(new EndProcess(CheckEnd.SERVER, server, patienceSeconds, notes));
        ends.add(new EndProcess(CheckEnd.CLIENT, client, patienceSeconds, notes));
    }

    private Address defaultAddress(String serverIp, String clientIp) {
        if (server instanceof LocalMachine) {
            return Address.parse("rdma://127.0.0.1:0");
        }
        Failure.require(
                !serverIp.isEmpty() && (!isLoopback(serverIp) || isLoopback(clientIp)),
                "ssh did not reach " + server.name()
                        + " at an address that the client can use. Give --address rdma://HOST:0.");
        return Address.parse("rdma://" + (serverIp.contains(":") ? "[" + serverIp + "]" : serverIp) + ":0");
    }

    private static boolean isLoopback(String ip) {
        return ip.startsWith("127.") || ip.equals("::1");
    }

    /** Throws a {@link Failure} only if the ends cannot be started. */
    Result run(String name) throws InterruptedException {
        Trial trial = trial(name);
        trial.run(requireNonNull(address), timeout);
        holdIfExiting();
        if (trial.hasFailed()) {
            close();
        }
        return trial.result();
    }

    private Trial trial(String name) throws InterruptedException {
        if (ends.isEmpty()) {
            start();
        }
        return new Trial(name, ends.get(0), ends.get(1), notes);
    }

    /** After Ctrl-C the ends die under a case. That is not its result, so this waits for the JVM to halt. */
    private synchronized void holdIfExiting() throws InterruptedException {
        while (exiting) {
            wait();
        }
    }

    private synchronized void exit() {
        exiting = true;
        stop();
    }

    private void stop() {
        ends.forEach(EndProcess::release);
        try {
            for (EndProcess end : ends) {
                end.awaitExit();
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    @Override
    public synchronized void close() {
        stop();
        ends.clear();
    }
}
