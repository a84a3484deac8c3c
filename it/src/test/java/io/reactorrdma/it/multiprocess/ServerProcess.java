package io.reactorrdma.it.multiprocess;

import io.reactorrdma.it.support.Child;
import io.reactorrdma.it.support.TestTransport;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.channels.SocketChannel;
import reactor.core.Exceptions;

/**
 * Where the server's end of the contract suite is: in the JVM of the tests or, with {@link #MULTIPROCESS}, in a child.
 * The tests drive that child through its standard input and output, and it ends when they do.
 */
public final class ServerProcess {
    public static final String MULTIPROCESS = "it.multiprocess";

    private static Bridge bridge;

    /** It must capture only values and the server's objects, and so not {@code this}. */
    public interface Task<T> extends Bridge.Task<T> {}

    private ServerProcess() {}

    public static boolean isMultiprocess() {
        return Boolean.getBoolean(MULTIPROCESS);
    }

    /** Runs a task in the server's process. */
    @SuppressWarnings("unchecked")
    public static <T> T run(Task<T> task) {
        try {
            return isMultiprocess() ? (T) bridge().run(task) : task.get();
        } catch (Error e) {
            throw e;
        } catch (Throwable e) {
            throw Exceptions.propagate(e);
        }
    }

    /** Makes both processes let go of the last test's objects. */
    public static void forget() {
        run(() -> {
            bridge.forget();
            return null;
        });
        bridge.forget();
    }

    private static synchronized Bridge bridge() {
        if (bridge == null) {
            Process child = start();
            bridge = new Bridge(child.getInputStream(), child.getOutputStream(), 1);
            Thread reader = new Thread(bridge::serve, "bridge");
            reader.setDaemon(true);
            reader.start();
        }
        return bridge;
    }

    private static Process start() {
        try {
            return new ProcessBuilder(Child.java(
                            "-Xlog:disable",
                            "-Xlog:all=warning:stderr",
                            "-XX:+DisplayVMOutputToStderr",
                            "-D" + TestTransport.ADDRESS + "=" + TestTransport.freeAddress(),
                            ServerProcess.class.getName()))
                    .redirectError(ProcessBuilder.Redirect.INHERIT)
                    .start();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public static void main(String[] arguments) throws IOException {
        System.setOut(System.err);
        SocketChannel.open().close(); // the JVM keeps a socket from then on, which is no test's leak
        bridge = new Bridge(System.in, new FileOutputStream(FileDescriptor.out), -1);
        bridge.serve();
    }
}
