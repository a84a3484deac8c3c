package io.reactorrdma.samples.check;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.reactorrdma.samples.support.Failure;
import java.io.BufferedReader;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.TimeUnit;

/** A running {@link CheckEnd}, as the check sees it. */
final class EndProcess {
    private static final int KEPT_LINES = 200;
    private static final int EXIT_SECONDS = 15;

    final String role;
    final Machine machine;

    private final Process process;
    private final Thread feeder = new Thread(this::feed, "check-feeder");
    private final Thread reader;
    private final Deque<String> output = new ArrayDeque<>();

    /** A note, and who sent it. */
    record Heard(EndProcess from, Note note) {}

    EndProcess(String role, Machine machine, long patienceSeconds, Queue<Heard> notes) {
        this.role = role;
        this.machine = machine;
        List<String> command = machine.command(patienceSeconds);
        try {
            process = new ProcessBuilder(command).redirectErrorStream(true).start();
        } catch (IOException e) {
            throw new Failure(e.getMessage() + ". Install " + command.get(0) + ", or put it on the PATH.");
        }
        reader = new Thread(() -> read(notes), "check-reader");
        for (Thread thread : List.of(feeder, reader)) {
            thread.setDaemon(true);
            thread.start();
        }
    }

    private void feed() {
        try {
            machine.feed(process.getOutputStream());
        } catch (IOException e) {
            release(); // its status and output tell why it stopped reading
        }
    }

    private void read(Queue<Heard> notes) {
        try (BufferedReader lines = process.inputReader(UTF_8)) {
            for (String line = lines.readLine(); line != null; line = lines.readLine()) {
                Note note = Note.parse(line).orElse(null);
                if (note == null) {
                    keep(line);
                } else {
                    notes.add(new Heard(this, note));
                }
            }
        } catch (IOException e) {
            keep("(the output was cut: " + e.getMessage() + ")");
        }
        int status = process.onExit().join().exitValue();
        notes.add(new Heard(this, Note.of(Note.Kind.EXITED, Integer.toString(status))));
    }

    private synchronized void keep(String line) {
        if (output.size() == KEPT_LINES) {
            output.removeFirst();
        }
        output.add(line);
    }

    /** Returns the last lines that it has printed since the previous call. */
    synchronized List<String> takeOutput() {
        List<String> lines = List.copyOf(output);
        output.clear();
        return lines;
    }

    void send(Note note) {
        try {
            process.getOutputStream().write(note.asLine().getBytes(UTF_8));
            process.getOutputStream().flush();
        } catch (IOException e) {
            keep("(it takes no more input: " + e.getMessage() + ")");
        }
    }

    /** Ends its input, upon which it exits and its folder is removed. */
    void release() {
        if (feeder.isAlive() && !feeder.equals(Thread.currentThread())) {
            // Closing would wait for the copy, which may be stuck.
            process.toHandle().destroy();
            return;
        }
        try {
            process.getOutputStream().close();
        } catch (IOException e) {
            // It has stopped reading already.
        }
    }

    /** Waits for the exit after a {@link #release}, and forces it if need be. */
    void awaitExit() throws InterruptedException {
        if (!process.waitFor(EXIT_SECONDS, TimeUnit.SECONDS)) {
            process.descendants().forEach(ProcessHandle::destroyForcibly);
            process.toHandle().destroyForcibly();
        }
        reader.join(TimeUnit.SECONDS.toMillis(1));
    }
}
