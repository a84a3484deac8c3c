package io.reactorrdma.samples.check;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.reactorrdma.endpoint.Address;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.samples.check.Note.Kind;
import io.reactorrdma.samples.check.cases.Case;
import io.reactorrdma.samples.check.cases.Relay;
import io.reactorrdma.samples.support.Failure;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Callable;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;
import reactor.core.Exceptions;

/** One end of the check. It plays its part in each case that it is given, until its input ends or falls silent. */
@Command(name = CheckEnd.NAME, hidden = true)
public final class CheckEnd implements Callable<Integer> {
    static final String NAME = "check-end";
    static final String SERVER = "server";
    static final String CLIENT = "client";

    @Parameters(index = "0")
    long patienceSeconds;

    private final BlockingQueue<Note> notes = new LinkedBlockingQueue<>();
    private final BlockingQueue<String> told = new LinkedBlockingQueue<>();

    @Override
    public Integer call() throws InterruptedException {
        Thread player = null;
        start(this::read);
        say(Kind.READY, Long.toString(ProcessHandle.current().pid()), sshAddress());
        while (true) {
            // A cut network ends no input.
            Note note = notes.poll(patienceSeconds, TimeUnit.SECONDS);
            if (note == null) {
                throw new Failure("The check has been silent for " + patienceSeconds + " s.");
            } else if (note.kind() == Kind.RUN) {
                player = start(() -> play(note));
            } else if (note.kind() == Kind.TELL) {
                told.add(note.word(0));
            } else if (player != null) {
                player.interrupt();
            }
        }
    }

    private static Thread start(Runnable task) {
        Thread thread = new Thread(task, NAME);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }

    private void read() {
        try (BufferedReader input = new BufferedReader(new InputStreamReader(System.in, UTF_8))) {
            input.lines().map(Note::parse).flatMap(Optional::stream).forEach(notes::add);
        } catch (IOException e) {
            System.out.println(e.getMessage());
        } finally {
            Runtime.getRuntime().halt(0);
        }
    }

    /** Returns the third word of "client-address client-port server-address server-port", if there is one. */
    private static String sshAddress() {
        String[] words = System.getenv().getOrDefault("SSH_CONNECTION", "").split(" ", -1);
        return words.length > 2 ? words[2] : "";
    }

    private void play(Note run) {
        try {
            Case.named(run.word(1))
                    .play(
                            run.word(0).equals(SERVER),
                            Address.parse(run.word(2)),
                            Long.parseLong(run.word(3)),
                            new Notes(Duration.parse(run.word(4))))
                    .ifPresentOrElse(reason -> say(Kind.SKIPPED, reason), () -> say(Kind.PASSED));
        } catch (Exception | Error thrown) {
            Throwable error = Exceptions.unwrap(thrown);
            if (error instanceof InterruptedException) {
                System.out.println("It was still waiting:");
                for (StackTraceElement frame : error.getStackTrace()) {
                    if (frame.getClassName().startsWith(Case.class.getPackageName())) {
                        System.out.println("\tat " + frame);
                    }
                }
                say(Kind.STOPPED);
            } else {
                error.printStackTrace(System.out);
                say(Kind.FAILED, Failure.oneLine(error));
            }
        }
    }

    private static void say(Kind kind, String... words) {
        System.out.print(Note.of(kind, words).asLine());
        System.out.flush();
    }

    private final class Notes implements Relay {
        private final Duration timeout;

        Notes(Duration timeout) {
            this.timeout = timeout;
        }

        @Override
        public Duration timeout() {
            return timeout;
        }

        @Override
        public void tell(String text) {
            say(Kind.TELL, text);
        }

        @Override
        public String hear() throws InterruptedException {
            return told.take();
        }

        @Override
        public void connected(Transport transport) {
            say(Kind.CONNECTED, transport.toString());
        }

        @Override
        public void report(String line) {
            say(Kind.FACT, line);
        }
    }
}
