package io.reactorrdma.internal.memory;

import io.reactorrdma.error.LimitException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Refuses an allocation that the kernel would grant, and then kill a process for. */
final class FreeMemory {
    /** Below this, looking costs more than allocating. */
    private static final long CHECKED_FROM = 16 << 20;

    private static final long UNKNOWN = Long.MAX_VALUE;
    private static final Path CGROUP = Path.of("/sys/fs/cgroup");

    private FreeMemory() {}

    static void check(long length) {
        long free = length < CHECKED_FROM ? UNKNOWN : Math.min(onHost(), inContainer());
        if (length > free) {
            throw new LimitException("Cannot allocate " + length + " bytes: only " + free
                    + " are available to this process. Ask for less, or give it more memory.");
        }
    }

    private static long onHost() {
        long kibibytes = number(Path.of("/proc/meminfo"), "MemAvailable:");
        return kibibytes == UNKNOWN ? UNKNOWN : kibibytes << 10;
    }

    private static long inContainer() {
        long limit = number(CGROUP.resolve("memory.max"), "");
        long anonymous = number(CGROUP.resolve("memory.stat"), "anon ");
        long shared = number(CGROUP.resolve("memory.stat"), "shmem ");
        return limit == UNKNOWN || anonymous == UNKNOWN || shared == UNKNOWN ? UNKNOWN : limit - anonymous - shared;
    }

    private static long number(Path file, String label) {
        try {
            Matcher found =
                    Pattern.compile("(?m)^" + label + " *(\\d{1,18})\\b").matcher(Files.readString(file));
            return found.find() ? Long.parseLong(found.group(1)) : UNKNOWN;
        } catch (IOException e) {
            return UNKNOWN;
        }
    }
}
