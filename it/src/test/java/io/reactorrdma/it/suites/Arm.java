package io.reactorrdma.it.suites;

import io.reactorrdma.it.support.Prerequisites;
import java.nio.file.Path;
import java.util.List;

/** Runs a suite on an emulated aarch64 processor, whose memory order is still the host's. */
final class Arm {
    private static final Path CLASSES = Prerequisites.ROOT.resolve("it/target/aarch64/classes");

    private Arm() {}

    static synchronized void prepare(Launch launch) {
        String root = Prerequisites.prepare(
                "a build for Arm",
                Prerequisites.ROOT.resolve("scripts/build-aarch64").toString(),
                CLASSES.toString());
        launch.firstOnClassPath(CLASSES.toString());
        launch.javaCommand(List.of("qemu-aarch64", "-L", root, root + "/usr/lib/jvm/default-java/bin/java"));
    }
}
