package io.reactorrdma.samples.soak;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import javax.management.JMException;
import javax.management.ObjectName;

/**
 * What this process holds. Its JVM needs {@link #STEADY_JVM}.
 *
 * @param resident its own pages and its shared memory, which hold the whole heap from the start
 * @param descriptors but for those that the JVM opens for a moment to learn its limits
 * @param threads but for those of bounded pools, which come and go
 */
public record Footprint(long heap, long resident, long descriptors, long mappings, long threads, long jniReferences) {
    /** With these, the JVM itself stops growing soon after it has started. */
    public static final List<String> STEADY_JVM = List.of(
            "-Xms64m",
            "-Xmx64m",
            "-XX:+AlwaysPreTouch",
            "-XX:+UseSerialGC",
            "-XX:TieredStopAtLevel=1",
            "-XX:CICompilerCount=1",
            "-XX:MarkSweepDeadRatio=0");

    private static final long HEAP_SLACK = 1 << 20;

    /** A poller keeps up to 4 MiB of spare buffers for each device, and malloc keeps some too. */
    private static final long RESIDENT_SLACK = 16 << 20;

    /** Each spare buffer may be one. */
    private static final long MAPPING_SLACK = 200;

    /** The compiler holds one for each method in its queue. */
    private static final long REFERENCE_SLACK = 20;

    private static final Pattern POOLED = Pattern.compile("process reaper.*|parallel-.*|.*-worker(-\\d+)?|.*-sync");

    /** The compiler reads these before it compiles, and the collector before it collects, each on its own thread. */
    private static final Pattern LIMITS = Pattern.compile("/sys/fs/cgroup.*|/proc/meminfo");

    /** Collects the garbage first. */
    public static Footprint take() {
        System.gc();
        LockSupport.parkNanos(Duration.ofMillis(100).toNanos()); // for the cleaners
        System.gc();
        long heap = ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed();
        try (Stream<Path> descriptors = Files.list(Path.of("/proc/self/fd"))) {
            String status = Files.readString(Path.of("/proc/self/status"));
            return new Footprint(
                    heap,
                    (numberAfter("RssAnon:", status) + numberAfter("RssShmem:", status)) << 10,
                    descriptors.filter(Footprint::isHeld).count(),
                    Files.readAllLines(Path.of("/proc/self/maps")).size(),
                    Thread.getAllStackTraces().keySet().stream()
                            .filter(thread -> !POOLED.matcher(thread.getName()).matches())
                            .count(),
                    numberAfter("JNI global refs:", threadDump()));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static boolean isHeld(Path descriptor) {
        try {
            return !LIMITS.matcher(Files.readSymbolicLink(descriptor).toString())
                    .matches();
        } catch (IOException closedMeanwhile) {
            return false;
        }
    }

    private static String threadDump() {
        try {
            return (String) ManagementFactory.getPlatformMBeanServer()
                    .invoke(
                            new ObjectName("com.sun.management:type=DiagnosticCommand"),
                            "threadPrint",
                            new Object[] {new String[0]},
                            new String[] {String[].class.getName()});
        } catch (JMException e) {
            throw new IllegalStateException("This JVM cannot count its JNI references", e);
        }
    }

    private static long numberAfter(String label, String text) {
        Matcher matcher = Pattern.compile(label + "\\s*(\\d+)").matcher(text);
        if (!matcher.find()) {
            throw new IllegalStateException("This system does not tell " + label);
        }
        return Long.parseLong(matcher.group(1));
    }

    /** Returns the names of what has grown since an earlier footprint. */
    public List<String> growthSince(Footprint earlier) {
        List<String> grown = new ArrayList<>();
        note(grown, "heap", heap > earlier.heap + HEAP_SLACK);
        note(grown, "native memory", resident > earlier.resident + RESIDENT_SLACK);
        note(grown, "descriptors", descriptors > earlier.descriptors);
        note(grown, "mappings", mappings > earlier.mappings + MAPPING_SLACK);
        note(grown, "threads", threads > earlier.threads);
        note(grown, "JNI references", jniReferences > earlier.jniReferences + REFERENCE_SLACK);
        return grown;
    }

    private static void note(List<String> names, String name, boolean grown) {
        if (grown) {
            names.add(name);
        }
    }

    @Override
    public String toString() {
        return "heap %d KiB, resident %d KiB, %d descriptors, %d mappings, %d threads, %d JNI references"
                .formatted(heap >> 10, resident >> 10, descriptors, mappings, threads, jniReferences);
    }
}
