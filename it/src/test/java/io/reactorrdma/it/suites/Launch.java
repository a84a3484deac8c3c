package io.reactorrdma.it.suites;

import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.it.support.Child;
import io.reactorrdma.it.support.Prerequisites;
import io.reactorrdma.samples.support.Shell;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** The command that runs a job's tests under JUnit's console launcher, on this machine or in the guest. */
final class Launch {
    /** How the names of files begin in which any process of a suite reports a defect. */
    static final String FINDING = "finding";

    private static final String GUEST_HOST = "192.0.2.1";

    /** Gets the log, the reports and the findings. */
    final Path folder;

    private final List<String> classPath = new ArrayList<>();
    private final List<String> environment = new ArrayList<>();
    private final List<String> options = new ArrayList<>();
    private final List<String> junit = new ArrayList<>();
    private final Map<String, String> machine = new HashMap<>();
    private List<String> javaCommand = Child.java().subList(0, 1);
    private Path workingFolder;
    private boolean inGuest;

    Launch(Job job, Path folder) throws IOException {
        this.folder = folder;
        workingFolder = folder;
        Path target = job.suite().target();
        classPath.addAll(List.of(target + "/test-classes", target + "/classes"));
        classPath.add(Files.readString(target.resolve("test-classpath")));
        options.addAll(List.of("-ea", "-Dit.root=" + Prerequisites.ROOT, "-XX:ErrorFile=" + finding() + ".crash"));
        junit.addAll(List.of("--disable-banner", "--disable-ansi-colors", "--details=testfeed"));
        junit.addAll(List.of("--reports-dir=" + folder, "--include-classname=.*"));
        junit.add("--include-methodname=" + String.join("|", job.methods()));
        job.classes().forEach(name -> junit.add("--select-class=" + name));
        job.suite().prepare(this);
    }

    Path finding() {
        return folder.resolve(FINDING);
    }

    void runIn(Path other) {
        workingFolder = other;
    }

    void firstOnClassPath(String entry) {
        classPath.add(0, entry);
    }

    void replaceLibrary(Path jar) {
        classPath.replaceAll(entries -> entries.replace(Prerequisites.jar("").toString(), jar.toString()));
        assertThat(classPath).anyMatch(entries -> entries.contains(jar.toString()));
    }

    /** Takes NAME=value. */
    void environment(String setting) {
        environment.add(setting);
    }

    void option(String option) {
        options.add(option);
    }

    /** Has the tests run on another JVM. */
    void javaCommand(List<String> words) {
        javaCommand = words;
    }

    void junit(String option) {
        junit.add(option);
    }

    /** Sets a variable of {@code it/guest/boot}. */
    void machine(String variable, String value) {
        machine.put(variable, value);
    }

    /** Returns the address of a verbs device. Where this machine has none, the tests move into the guest. */
    String device() throws IOException {
        Optional<String> card = Card.address();
        inGuest = card.isEmpty();
        if (inGuest) {
            Prerequisites.guest("rxe");
        }
        return card.orElse(GUEST_HOST);
    }

    /** Moves the tests into the guest with Soft-iWARP, and returns the address of that. */
    String softIwarp() {
        inGuest = true;
        Prerequisites.guest("siw");
        machine("GUEST_DEVICE", "siw");
        return GUEST_HOST;
    }

    /** Takes options for the JVM, which win over the suite's own. */
    ProcessBuilder command(List<String> overrides) {
        List<String> java = Child.javaOn(String.join(File.pathSeparator, classPath), "-Dit.guest=" + inGuest);
        List<String> launcher = List.of("org.junit.platform.console.ConsoleLauncher", "execute");
        List<String> words = Stream.of(
                        List.of("env"),
                        environment,
                        javaCommand,
                        java.subList(1, java.size()),
                        options,
                        overrides,
                        launcher,
                        junit)
                .flatMap(List::stream)
                .toList();
        ProcessBuilder command = inGuest
                ? new ProcessBuilder(Prerequisites.ROOT.resolve("it/guest/boot").toString(), Shell.quote(words))
                : new ProcessBuilder(words);
        command.environment().putAll(machine);
        return command.directory(workingFolder.toFile());
    }
}
