package io.reactorrdma.it.blocking;

import static java.nio.file.StandardOpenOption.APPEND;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.util.stream.Collectors.joining;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.platform.launcher.LauncherSession;
import org.junit.platform.launcher.LauncherSessionListener;
import reactor.blockhound.BlockHound;
import reactor.blockhound.BlockingMethod;

/** Where {@link #FINDINGS} names a file, writes to it every blocking call that the library makes on a poller. */
public final class BlockHoundSetup implements LauncherSessionListener {
    public static final String FINDINGS = "it.blockingCalls";

    private static final List<String> TESTS = List.of("io.reactorrdma.it.", "org.reactivestreams.tck.");

    /** How the frames begin under which a call may block. docs/testing.md lists them. */
    private static final List<String> ALLOWED = List.of(
            "java.lang.ClassLoader.loadClass",
            "reactor.util.Loggers$",
            "io.reactorrdma.internal.loop.IdleStrategy.yieldCpu",
            "io.reactorrdma.internal.loop.IdleStrategy.pause",
            "java.util.concurrent.ThreadPoolExecutor.execute",
            "java.util.concurrent.ThreadPoolExecutor.shutdown",
            "java.util.concurrent.ScheduledThreadPoolExecutor");

    private static final ThreadLocal<Path> FILE = ThreadLocal.withInitial(() -> Path.of(System.getProperty(FINDINGS)));

    @Override
    public void launcherSessionOpened(LauncherSession session) {
        if (System.getProperty(FINDINGS) != null) {
            BlockHound.builder()
                    .nonBlockingThreadPredicate(
                            others -> thread -> thread.getName().contains("-poller-"))
                    .allowBlockingCallsInside(BlockHoundSetup.class.getName(), "record")
                    .blockingMethodCallback(BlockHoundSetup::onBlocking)
                    .install();
        }
    }

    /** Has the calling thread's findings go to another file. */
    static void divertTo(Path file) {
        FILE.set(file);
    }

    /** A call is blamed on the nearest frame of this project. */
    private static void onBlocking(BlockingMethod method) {
        StackTraceElement[] stack = new Throwable().getStackTrace();
        for (StackTraceElement frame : stack) {
            String name = frame.getClassName() + "." + frame.getMethodName();
            if (name.startsWith(BlockHoundSetup.class.getName() + ".")) {
                continue;
            }
            if (Stream.concat(TESTS.stream(), ALLOWED.stream()).anyMatch(name::startsWith)) {
                return;
            }
            if (name.startsWith("io.reactorrdma.")) {
                record(method + Stream.of(stack).map(line -> "\n    at " + line).collect(joining()) + "\n");
                return;
            }
        }
    }

    private static void record(String finding) {
        try {
            Files.writeString(FILE.get(), finding, CREATE, APPEND);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
