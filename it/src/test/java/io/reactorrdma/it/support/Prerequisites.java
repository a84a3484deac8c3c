package io.reactorrdma.it.support;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.fail;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.reactorrdma.samples.support.Shell;
import io.reactorrdma.testing.Certificates;
import java.io.File;
import java.io.IOException;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** What some tests need besides the build. Where it cannot be had they are skipped; in CI, they fail. */
public final class Prerequisites {
    public static final Path ROOT = Path.of(System.getProperty("it.root"));
    public static final boolean IS_SUPERUSER = System.getProperty("user.name").equals("root");
    /** How the reason begins when a test is skipped that another machine would run. */
    public static final String LACKING = "This machine lacks ";

    public static final Certificates CERTIFICATES = new Certificates(ROOT.resolve("it/target/certificates"));

    private Prerequisites() {}

    public static Path jar(String suffix) {
        return ROOT.resolve("reactor-rdma/target/reactor-rdma-" + Build.VERSION + suffix + ".jar");
    }

    /** Returns a copy of the library's jar that has no native library. */
    public static Path withoutNatives(Path folder) throws IOException {
        Path copy = Files.copy(jar(""), folder.resolve("without-natives.jar"));
        try (FileSystem zip = FileSystems.newFileSystem(copy);
                Stream<Path> files = Files.walk(zip.getPath("META-INF/native"))) {
            for (Path library : files.filter(Files::isRegularFile).toList()) {
                Files.delete(library);
            }
        }
        return copy;
    }

    public static void require(String what, boolean present, String details) {
        String reason = "what it takes for " + what + ": " + details;
        if (!present && "true".equals(System.getenv("CI"))) {
            fail(LACKING + reason);
        }
        machineWith(reason, present);
    }

    /** Skips a test that is for another kind of machine, also in CI. */
    public static void machineWith(String what, boolean present) {
        assumeTrue(present, LACKING + what);
    }

    /** Makes the image of the guest that has this device, rxe or siw, unless it is cached. */
    public static void guest(String device) {
        synchronized (device.intern()) {
            prepare("a run in the guest", ROOT.resolve("it/guest/image").toString(), device);
        }
    }

    /** Runs a command that prepares something, and returns its last line. */
    public static String prepare(String what, String... command) {
        Child.Outcome outcome = new Child(new ProcessBuilder(command)).outcome(Duration.ofMinutes(5));
        require(what, outcome.status() == 0, outcome.text());
        List<String> lines = outcome.lines();
        return lines.isEmpty() ? "" : lines.get(lines.size() - 1);
    }

    /** Returns the setting that has a process load a newer {@code rdma-core} or {@code libfabric}. */
    public static synchronized String newer(String library) {
        return "LD_LIBRARY_PATH="
                + prepare(
                        "a run on a newer " + library,
                        ROOT.resolve("it/conda-package").toString(),
                        library);
    }

    public static boolean canHaveNewer(String library) {
        ProcessBuilder install =
                new ProcessBuilder(ROOT.resolve("it/conda-package").toString(), library);
        return new Child(install).outcome(Duration.ofMinutes(5)).status() == 0;
    }

    /** Returns the home of Java 17 or 25. */
    public static synchronized Path jdk(int version) {
        return Path.of(prepare(
                "a run on Java " + version, ROOT.resolve("it/conda-package").toString(), "jdk" + version));
    }

    /** Returns the start of a command for which, alone, a folder is an empty file system with these mount options. */
    public static List<String> withMount(String options, Path folder) {
        String mount = "mount -t tmpfs -o \"$0\" none \"$1\" && shift && exec \"$@\"";
        List<String> prefix =
                new ArrayList<>(List.of("unshare", "--mount", "sh", "-c", mount, options, folder.toString()));
        if (!IS_SUPERUSER) {
            prefix.add(1, "--map-root-user");
        }
        prepare("a mount namespace", "sh", "-c", Shell.quote(prefix) + " true");
        return prefix;
    }

    /** Returns the start of a command that runs as an ordinary user, who may only open more files than is usual. */
    public static List<String> anotherUser() {
        // The last two let it share a mock device with this user.
        String rights = "+dac_override,+kill,+sys_ptrace";
        List<String> prefix = List.of("setpriv", "--reuid=65534", "--inh-caps=" + rights, "--ambient-caps=" + rights);
        prepare("a process of another user", "sh", "-c", Shell.quote(prefix) + " true");
        return prefix;
    }

    /** Returns the start of a command that may lock only so many bytes, which does not bind the superuser. */
    public static List<String> withMemlock(int bytes) {
        List<String> prefix = new ArrayList<>(List.of("prlimit", "--memlock=" + bytes));
        prefix.addAll(IS_SUPERUSER ? anotherUser() : List.of());
        return prefix;
    }

    /** Compiles a file or a folder of {@code it/c}, and returns the result. */
    public static Path compiled(Path folder, String name, String... options) {
        Path output = folder.resolve(name);
        List<String> command = new ArrayList<>(List.of(
                "cc", "-std=gnu11", "-D_GNU_SOURCE", "-O2", "-Wall", "-Wextra", "-Werror", "-o", output.toString()));
        File[] parts = ROOT.resolve("it/c/" + name).toFile().listFiles((parent, file) -> file.endsWith(".c"));
        if (parts == null) {
            command.add(ROOT.resolve("it/c/" + name + ".c").toString());
        } else {
            Stream.of(parts).map(File::toString).forEach(command::add);
        }
        command.addAll(List.of(options));
        Child.Outcome outcome = new Child(new ProcessBuilder(command)).outcome();
        assertThat(outcome.status()).as(outcome.text()).isZero();
        return output;
    }
}
