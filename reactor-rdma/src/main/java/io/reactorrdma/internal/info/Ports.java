package io.reactorrdma.internal.info;

import io.reactorrdma.info.RdmaInfo;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Reads the ports of a verbs device from sysfs. */
public final class Ports {
    private static final Path DEVICES = Path.of("/sys/class/infiniband");

    private Ports() {}

    private record Found(int number, String state, String linkLayer, Optional<String> networkInterface)
            implements RdmaInfo.Port {}

    /** Returns whether any device of this host is an iWARP one. Blocks. */
    public static boolean hasIwarp() {
        return Stream.of(Objects.requireNonNullElse(DEVICES.toFile().list(), new String[0]))
                .anyMatch(device ->
                        read(DEVICES.resolve(device).resolve("node_type")).endsWith("RNIC"));
    }

    static List<RdmaInfo.Port> of(String device) {
        Path ports = DEVICES.resolve(device).resolve("ports");
        return IntStream.iterate(1, number -> Files.isDirectory(ports.resolve(Integer.toString(number))), n -> n + 1)
                .mapToObj(number -> port(number, ports.resolve(Integer.toString(number))))
                .toList();
    }

    private static RdmaInfo.Port port(int number, Path folder) {
        return new Found(
                number,
                read(folder.resolve("state")).replaceFirst("^\\d+: ", ""),
                read(folder.resolve("link_layer")),
                Findings.unlessEmpty(read(folder.resolve("gid_attrs/ndevs/0"))));
    }

    /** The kernel refuses to read an attribute that a port does not have. */
    private static String read(Path file) {
        try {
            return Files.readString(file).strip();
        } catch (IOException e) {
            return "";
        }
    }
}
