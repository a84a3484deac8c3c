package io.reactorrdma.internal.memory;

import com.sun.management.OperatingSystemMXBean;
import io.reactorrdma.error.LimitException;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Refuses an allocation that the kernel would grant, and then kill a process for. */
final class FreeMemory {
    /** Below this, looking costs more than allocating. */
    private static final long CHECKED_FROM = 16 << 20;

    private static final long UNKNOWN = Long.MAX_VALUE;
    private static final Path STATUS = Path.of("/proc/self/status");

    private FreeMemory() {}

    static void check(long length) {
        long free = length < CHECKED_FROM ? UNKNOWN : Math.min(onHost(), inContainer());
        if (length > free) {
            throw new LimitException("Cannot allocate " + length + " bytes: only " + free
                    + " are available to this process. Ask for less, or give it more memory.");
        }
    }

    private static long onHost() {
        return bytes(Path.of("/proc/meminfo"), "MemAvailable:", UNKNOWN);
    }

    /** The JDK's free size counts the page cache as used, so it would refuse what fits. */
    private static long inContainer() {
        long limit =
                ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class).getTotalMemorySize();
        return limit - bytes(STATUS, "RssAnon:", 0) - bytes(STATUS, "RssShmem:", 0);
    }

    private static long bytes(Path file, String label, long otherwise) {
        try {
            Matcher found =
                    Pattern.compile("(?m)^" + label + "\\s*(\\d{1,15})\\b").matcher(Files.readString(file));
            return found.find() ? Long.parseLong(found.group(1)) << 10 : otherwise;
        } catch (IOException e) {
            return otherwise;
        }
    }
}
