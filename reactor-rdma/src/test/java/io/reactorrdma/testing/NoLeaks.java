package io.reactorrdma.testing;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.File;
import java.io.IOException;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.TestInstanceFactoryContext;
import org.junit.jupiter.api.extension.TestInstancePreConstructCallback;

/** Fails every test that leaves a descriptor or a poller behind. A region has a descriptor, and so is one of them. */
public class NoLeaks implements TestInstancePreConstructCallback, AfterEachCallback {
    /** What the JVM opens when it first needs it. */
    private static final Pattern NOT_OURS =
            Pattern.compile(".*\\.jar|/dev/u?random|/proc/.*|/sys/fs/cgroup/.*|.*/lib/modules");

    private Map<String, Integer> before;

    /** Makes the process open what it then keeps for life. */
    protected void warmUp() throws IOException {
        SocketChannel.open().close();
    }

    @Override
    public void preConstructTestInstance(TestInstanceFactoryContext factory, ExtensionContext context)
            throws IOException {
        if (before == null) {
            warmUp();
        }
        before = census();
    }

    @Override
    public void afterEach(ExtensionContext context) throws InterruptedException {
        awaitNoLeakSince(before);
    }

    protected final void awaitNoLeakSince(Map<String, Integer> census) throws InterruptedException {
        awaitNoMoreThan(census, this::isAKnownLoss);
    }

    /** Returns whether exactly this is what a system library is known to lose. */
    protected boolean isAKnownLoss(Map<String, Integer> leaked) {
        return false;
    }

    /** Takes an earlier {@link #census}. */
    public static void awaitNoMoreThan(Map<String, Integer> before) throws InterruptedException {
        awaitNoMoreThan(before, leaked -> false);
    }

    private static void awaitNoMoreThan(Map<String, Integer> before, Predicate<Map<String, Integer>> known)
            throws InterruptedException {
        long deadline = System.nanoTime() + Unhurried.WAIT.toNanos();
        Map<String, Integer> leaked = leakedSince(before);
        while (!leaked.isEmpty() && !known.test(leaked) && System.nanoTime() - deadline < 0) {
            Thread.sleep(5);
            leaked = leakedSince(before);
        }
        if (known.test(leaked)) {
            System.out.println("A system library has lost " + leaked);
        } else {
            assertThat(leaked).as("what has been left behind").isEmpty();
        }
    }

    private static Map<String, Integer> leakedSince(Map<String, Integer> before) {
        Map<String, Integer> more = census();
        more.replaceAll((kind, count) -> count - before.getOrDefault(kind, 0));
        more.values().removeIf(count -> count <= 0);
        return more;
    }

    /** Returns how many descriptors there are of each kind, and how many pollers. */
    public static Map<String, Integer> census() {
        Map<String, Integer> counts = new TreeMap<>();
        for (File descriptor : new File("/proc/self/fd").listFiles()) {
            String target = targetOf(descriptor);
            if (!target.isEmpty() && !NOT_OURS.matcher(target).matches()) {
                counts.merge(target.replaceAll(":\\[\\d+]", ""), 1, Integer::sum);
            }
        }
        Thread[] threads = new Thread[2 * Thread.activeCount() + 16];
        for (int i = Thread.enumerate(threads) - 1; i >= 0; i--) {
            counts.merge("pollers", threads[i].getName().contains("-poller-") ? 1 : 0, Integer::sum);
        }
        return counts;
    }

    private static String targetOf(File descriptor) {
        try {
            return Files.readSymbolicLink(descriptor.toPath()).toString();
        } catch (IOException closedMeanwhile) {
            return "";
        }
    }
}
