package io.reactorrdma.it.support;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.OutputStream;
import java.io.PrintStream;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.function.Predicate;
import org.junit.platform.launcher.LauncherSession;
import org.junit.platform.launcher.LauncherSessionListener;

/** Copies what is logged. A logger keeps the streams that it finds, so this comes first. */
public final class Log implements LauncherSessionListener {
    /** A system property, for a suite whose every process warns of that. */
    public static final String NO_NATIVES_IS_INCIDENTAL = "it.noNativesIsIncidental";

    private static final Set<Copy> COPIES = ConcurrentHashMap.newKeySet();

    /** What has been logged since it was made. */
    public static final class Copy implements AutoCloseable {
        private final ByteArrayOutputStream notes = new ByteArrayOutputStream();
        private final ByteArrayOutputStream complaints = new ByteArrayOutputStream();

        /** Returns the warnings and errors. */
        public String complaints() {
            return complaints.toString(UTF_8);
        }

        public String all() {
            return notes.toString(UTF_8) + complaints();
        }

        public void await(String words) {
            Checks.eventually("the log has " + words, () -> all().contains(words));
        }

        @Override
        public void close() {
            COPIES.remove(this);
        }
    }

    public static Copy copy() {
        Copy copy = new Copy();
        COPIES.add(copy);
        return copy;
    }

    /**
     * Returns whether a line is part of a warning that any busy machine can cause, or tells of a client that is gone.
     */
    private static boolean isIncidental(String line) {
        return line.contains("has been blocked for a second")
                || line.contains(" has waited 5 s for ")
                || (Boolean.getBoolean(NO_NATIVES_IS_INCIDENTAL) && line.contains("Going on without native code"))
                || line.matches("\\[ INFO] \\(.*\\) (Lost the|The|Refused the) client at .*");
    }

    @Override
    public void launcherSessionOpened(LauncherSession session) {
        System.setOut(tee(System.out, copy -> copy.notes));
        System.setErr(tee(System.err, copy -> copy.complaints));
    }

    private static PrintStream tee(PrintStream original, Function<Copy, ByteArrayOutputStream> part) {
        OutputStream both = new OutputStream() {
            @Override
            public void write(int value) {
                write(new byte[] {(byte) value}, 0, 1);
            }

            @Override
            public void write(byte[] bytes, int from, int length) {
                original.write(bytes, from, length);
                COPIES.forEach(copy -> part.apply(copy).write(bytes, from, length));
            }
        };
        return new PrintStream(both, true, UTF_8);
    }

    /** Leaves out the incidental lines, with their stacks. */
    public static Predicate<String> withoutIncidentals() {
        boolean[] skipping = {false};
        return line -> {
            skipping[0] = isIncidental(line) || (skipping[0] && line.startsWith("\tat "));
            return !skipping[0];
        };
    }
}
