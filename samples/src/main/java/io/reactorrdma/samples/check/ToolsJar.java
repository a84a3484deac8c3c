package io.reactorrdma.samples.check;

import io.reactorrdma.Rdma;
import io.reactorrdma.samples.support.Failure;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;

/** Finds the runnable jar, which is all that another machine needs. */
final class ToolsJar {
    private ToolsJar() {}

    /** Returns the jar that we run from if it holds the library too, and else the one that was built beside us. */
    static Path find() {
        Path ours = sourceOf(ToolsJar.class);
        Path jar = ours.equals(sourceOf(Rdma.class)) ? ours : ours.resolveSibling("reactor-rdma-tools.jar");
        Failure.require(Files.isRegularFile(jar), "There is no " + jar + " to copy. Build it with mvn package.");
        return jar;
    }

    private static Path sourceOf(Class<?> type) {
        return Path.of(URI.create(
                type.getProtectionDomain().getCodeSource().getLocation().toString()));
    }
}
