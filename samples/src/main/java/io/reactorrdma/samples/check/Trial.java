package io.reactorrdma.samples.check;

import io.reactorrdma.endpoint.Address;
import io.reactorrdma.samples.check.EndProcess.Heard;
import io.reactorrdma.samples.check.Note.Kind;
import io.reactorrdma.samples.check.Result.Verdict;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.TimeUnit;

/** One case on both ends: passes their notes on, keeps the time, and comes to a verdict. */
final class Trial {
    /** How long an end has to say where it waited, once its case is lost. */
    private static final Duration LAST_WORDS = Duration.ofSeconds(3);

    private static final SecureRandom SEEDS = new SecureRandom();

    private final String name;
    private final List<EndProcess> ends;
    private final List<EndProcess> busy;
    private final BlockingQueue<Heard> notes;
    private final List<String> failures = new ArrayList<>();
    private final List<String> facts = new ArrayList<>();
    private String skipped = "";
    private String transport = "";
    private Duration time = Duration.ZERO;

    Trial(String name, EndProcess server, EndProcess client, BlockingQueue<Heard> notes) {
        this.name = name;
        this.notes = notes;
        ends = List.of(server, client);
        busy = new ArrayList<>(ends);
    }

    void run(Address address, Duration timeout) throws InterruptedException {
        long start = System.nanoTime();
        String seed = Long.toString(SEEDS.nextLong());
        ends.forEach(end -> end.send(Note.of(Kind.RUN, end.role, name, address.toString(), seed, timeout.toString())));
        listen(timeout, 0);
        time = Duration.ofNanos(System.nanoTime() - start);
        if (failures.isEmpty() && !busy.isEmpty()) {
            failures.add("It did not end in " + timeout.toSeconds() + " s.");
        }
        busy.forEach(end -> end.send(Note.of(Kind.STOP)));
        listen(LAST_WORDS, Integer.MAX_VALUE);
        busy.forEach(end -> failures.add(end.role + ": It does not answer."));
    }

    private void listen(Duration limit, int toleratedFailures) throws InterruptedException {
        long deadline = System.nanoTime() + limit.toNanos();
        while (!busy.isEmpty() && failures.size() <= toleratedFailures) {
            Heard heard = notes.poll(deadline - System.nanoTime(), TimeUnit.NANOSECONDS);
            if (heard == null) {
                return;
            }
            take(heard.from(), heard.note());
        }
    }

    private void take(EndProcess from, Note note) {
        switch (note.kind()) {
            case TELL -> ends.get(1 - ends.indexOf(from)).send(note);
            case CONNECTED -> transport = note.word(0);
            case FACT -> facts.add(from.role + "  " + note.word(0));
            case SKIPPED -> skipped = note.word(0);
            case FAILED -> failures.add(from.role + ": " + note.word(0));
            case EXITED -> failures.add(from.role + ": It exited with status " + note.word(0) + ".");
            default -> {}
        }
        if (note.kind() != Kind.TELL && note.kind() != Kind.CONNECTED && note.kind() != Kind.FACT) {
            busy.remove(from);
        }
    }

    boolean hasFailed() {
        return !failures.isEmpty();
    }

    /** After a failure, stop the ends first: only then is their output whole. */
    Result result() {
        List<String> output = new ArrayList<>();
        for (EndProcess end : ends) {
            List<String> lines = end.takeOutput();
            output.add(end.role + " on " + end.machine.name() + (lines.isEmpty() ? ": no output" : ":"));
            lines.forEach(line -> output.add("  " + line));
        }
        return hasFailed()
                ? new Result(name, Verdict.FAIL, String.join(" ", failures), transport, time, output, facts)
                : new Result(
                        name,
                        skipped.isEmpty() ? Verdict.PASS : Verdict.SKIP,
                        skipped,
                        transport,
                        time,
                        List.of(),
                        facts);
    }
}
