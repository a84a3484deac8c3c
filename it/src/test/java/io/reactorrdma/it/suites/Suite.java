package io.reactorrdma.it.suites;

import static java.util.stream.Collectors.joining;

import io.reactorrdma.it.support.Prerequisites;
import io.reactorrdma.it.support.Setup;
import io.reactorrdma.it.support.TestTransport;
import io.reactorrdma.testing.Certificates;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Test classes that run together in a JVM of their own, and how that JVM is set up. */
final class Suite {
    private static final String IT = "io.reactorrdma.it.";

    final String name;
    final Part part;
    /** Roughly how long it takes on two CPUs. It orders the suites, and no verdict depends on it. */
    final int seconds;

    private final List<Step> steps = new ArrayList<>();
    private final List<String> included = new ArrayList<>();
    private final List<String> excluded = new ArrayList<>();
    private String module = "it";
    private boolean needsDevice;
    private boolean isVariant;
    private boolean needsNewerLibfabric;

    /** Prepares a launch, which may take a build or a download. */
    interface Step {
        void prepare(Launch launch) throws IOException;
    }

    Suite(String name, Part part, int seconds) {
        this.name = name;
        this.part = part;
        this.seconds = seconds;
    }

    /** Takes these tests of another Maven module, or else all, run in that module's folder. */
    Suite module(String folder, String... classes) {
        module = folder;
        included.addAll(classes.length == 0 ? List.of("") : List.of(classes));
        return with(launch -> launch.runIn(Prerequisites.ROOT.resolve(folder)));
    }

    /** Takes packages and classes under {@code io.reactorrdma.it}. */
    Suite tests(String... names) {
        Stream.of(names).forEach(test -> included.add(IT + test + "."));
        return this;
    }

    Suite except(String... names) {
        Stream.of(names).forEach(test -> excluded.add(IT + test + "."));
        return this;
    }

    /** It repeats the tests of another suite in another way, or runs others' programs. A quick gate does without it. */
    Suite variant() {
        isVariant = true;
        return this;
    }

    boolean isVariant() {
        return isVariant;
    }

    /** Leaves out the tests that measure memory or run at length. */
    Suite light() {
        return with(launch -> launch.junit("--exclude-tag=heavy"));
    }

    Suite setups(Setup... setups) {
        return options("-Dit.setups=" + Stream.of(setups).map(Setup::name).collect(joining(",")));
    }

    /** Debian's libfabric crashes over sockets, and has no safe EFA, so this takes a newer one. */
    Suite onProvider(String provider) {
        return options("-D" + TestTransport.ADDRESS + "=fabric://127.0.0.1:0?provider=" + provider)
                .withNewerLibfabric();
    }

    Suite withNewerLibfabric() {
        needsNewerLibfabric = true;
        return options("-D" + TestTransport.SOCKET_PROVIDERS + "=true", "-Dit.libfabric=2.")
                .with(launch -> launch.environment(Prerequisites.newer("libfabric")));
    }

    boolean needsNewerLibfabric() {
        return needsNewerLibfabric;
    }

    /** Runs on Debian's arm64 JRE under qemu-user, with the libraries built for that. */
    Suite onArm() {
        return tests("arm").with(Arm::prepare);
    }

    Suite onTcp() {
        return options("-D" + TestTransport.ADDRESS + "=tcp://127.0.0.1:0");
    }

    /** Leaves out the tests that need an endpoint, which has no TLS. */
    Suite withTls() {
        return with(launch -> {
            Prerequisites.CERTIFICATES.keyStore("server");
            launch.option("-D" + Certificates.PROPERTY + "=" + Prerequisites.CERTIFICATES.folder());
            launch.junit("--exclude-tag=endpoints");
        });
    }

    /** Takes the native libraries out of the library's jar. */
    Suite withoutNatives() {
        return with(launch -> {
            launch.replaceLibrary(Prerequisites.withoutNatives(launch.folder));
        });
    }

    /** Takes an address with {@code %s} for the host: this machine's own card, or else the guest's. */
    Suite onDevice(String address) {
        return needingDevice()
                .with(launch -> launch.option("-D" + TestTransport.ADDRESS + "=" + address.formatted(launch.device())));
    }

    Suite onSoftIwarp() {
        return needingDevice()
                .with(launch -> launch.option("-D" + TestTransport.ADDRESS + "=verbs://" + launch.softIwarp() + ":0"));
    }

    Suite needingDevice() {
        needsDevice = true;
        return this;
    }

    Suite options(String... options) {
        return with(launch -> Stream.of(options).forEach(launch::option));
    }

    Suite with(Step step) {
        steps.add(step);
        return this;
    }

    boolean needsDevice() {
        return needsDevice;
    }

    Path target() {
        return Prerequisites.ROOT.resolve(module).resolve("target");
    }

    void prepare(Launch launch) throws IOException {
        for (Step step : steps) {
            step.prepare(launch);
        }
    }

    List<String> classes() {
        return classesOfModule().stream()
                .filter(test -> included.stream().anyMatch((test + ".")::startsWith))
                .filter(test -> excluded.stream().noneMatch((test + ".")::startsWith))
                .toList();
    }

    /** A class named {@code *Check} tests a suite's own setup, such as that a sanitizer is loaded. */
    List<String> classesOfModule() {
        Path folder = target().resolve("test-classes");
        try (Stream<Path> files = Files.walk(folder)) {
            return files.map(file -> folder.relativize(file).toString())
                    .filter(file -> file.matches("[^$]*(Test|Check)\\.class"))
                    .map(file -> file.replace(".class", "").replace('/', '.'))
                    .sorted()
                    .toList();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
