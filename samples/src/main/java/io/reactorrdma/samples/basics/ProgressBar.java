package io.reactorrdma.samples.basics;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** Redraws one line on a terminal; elsewhere, prints a line for each quarter. One thread uses it at a time. */
final class ProgressBar implements AutoCloseable {
    private static final int WIDTH = 40;

    private final boolean terminal = isTerminal();
    private final long total;
    private long done;
    private int shownStep = -1;

    ProgressBar(long total) {
        this.total = total;
        advance(0);
    }

    /** {@code System.console()} would also want the input to be one, and on some JDKs takes a pipe for one. */
    private static boolean isTerminal() {
        try {
            return Files.readSymbolicLink(Path.of("/proc/self/fd/1")).toString().matches("/dev/(pts/|tty).*");
        } catch (IOException e) {
            return false;
        }
    }

    void advance(long bytes) {
        done += bytes;
        int percent = total == 0 ? 100 : (int) (100 * done / total);
        int step = terminal ? percent : percent / 25;
        if (step != shownStep) {
            shownStep = step;
            int filled = WIDTH * percent / 100;
            String bar = "[" + "#".repeat(filled) + ".".repeat(WIDTH - filled) + "] " + percent + "%";
            System.out.print(terminal ? "\r" + bar : bar + "\n");
            System.out.flush();
        }
    }

    @Override
    public void close() {
        if (terminal) {
            System.out.println();
        }
    }
}
