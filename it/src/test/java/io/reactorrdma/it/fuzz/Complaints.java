package io.reactorrdma.it.fuzz;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.OutputStream;
import java.io.PrintStream;
import org.junit.platform.launcher.LauncherSession;
import org.junit.platform.launcher.LauncherSessionListener;

/** Copies the warnings and errors that are logged. A logger keeps the stream that it finds, so this comes first. */
public final class Complaints implements LauncherSessionListener {
    private static volatile ByteArrayOutputStream copy;

    @Override
    public void launcherSessionOpened(LauncherSession session) {
        PrintStream original = System.err;
        OutputStream both = new OutputStream() {
            @Override
            public void write(int value) {
                write(new byte[] {(byte) value}, 0, 1);
            }

            @Override
            public void write(byte[] bytes, int from, int length) {
                original.write(bytes, from, length);
                ByteArrayOutputStream current = copy;
                if (current != null) {
                    current.write(bytes, from, length);
                }
            }
        };
        System.setErr(new PrintStream(both, true, UTF_8));
    }

    static void start() {
        copy = new ByteArrayOutputStream();
    }

    static String soFar() {
        return copy.toString(UTF_8);
    }

    static String stop() {
        String all = soFar();
        copy = null;
        return all;
    }
}
