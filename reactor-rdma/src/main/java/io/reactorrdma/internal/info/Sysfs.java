package io.reactorrdma.internal.info;

import static java.util.stream.Collectors.joining;

import io.reactorrdma.info.RdmaInfo;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Reads what the kernel tells of the verbs devices. Blocks. */
public final class Sysfs {
    private static final Path DEVICES = Path.of("/sys/class/infiniband");

    private static final int MAX_GIDS = 256;

    private Sysfs() {}

    private record Found(
            int number, String state, String linkLayer, Optional<String> networkInterface, Map<String, String> details)
            implements RdmaInfo.Port {}

    /** Returns whether any device of this host is an iWARP one. */
    public static boolean hasIwarp() {
        return Stream.of(Objects.requireNonNullElse(DEVICES.toFile().list(), new String[0]))
                .anyMatch(Sysfs::isIwarp);
    }

    private static boolean isIwarp(String device) {
        return read(DEVICES.resolve(device).resolve("node_type")).endsWith("RNIC");
    }

    static Map<String, String> detailsOf(String device) {
        Path folder = DEVICES.resolve(device);
        boolean onEthernet = read(folder.resolve("ports/1/link_layer")).equals("Ethernet");
        return known(
                "kind",
                isIwarp(device) ? "iWARP" : onEthernet ? "RoCE" : read(folder.resolve("ports/1/link_layer")),
                "driver",
                read(folder.resolve("device/uevent")).replaceFirst("(?s)(?:.*DRIVER=(\\S+))?.*", "$1"),
                "driver_version",
                read(folder.resolve("device/driver/module/version")),
                "firmware",
                read(folder.resolve("fw_ver")),
                "numa_node",
                read(folder.resolve("device/numa_node")).replace("-1", ""));
    }

    static List<RdmaInfo.Port> portsOf(String device) {
        Path ports = DEVICES.resolve(device).resolve("ports");
        return IntStream.iterate(1, number -> Files.isDirectory(ports.resolve(Integer.toString(number))), n -> n + 1)
                .mapToObj(number -> port(number, ports.resolve(Integer.toString(number))))
                .toList();
    }

    private static RdmaInfo.Port port(int number, Path folder) {
        String network = read(folder.resolve("gid_attrs/ndevs/0"));
        return new Found(
                number,
                read(folder.resolve("state")).replaceFirst("^\\d+: ", ""),
                read(folder.resolve("link_layer")),
                unlessEmpty(network),
                known(
                        "rate",
                        read(folder.resolve("rate")),
                        "mtu",
                        read(Path.of("/sys/class/net", network, "mtu")),
                        "gids",
                        gidsOf(folder)));
    }

    /** An entry that is not in use has no type. */
    private static String gidsOf(Path port) {
        return IntStream.range(0, MAX_GIDS)
                .mapToObj(index -> unlessEmpty(read(port.resolve("gid_attrs/types/" + index)))
                        .map(type -> read(port.resolve("gids/" + index)) + " (" + type + ")"))
                .flatMap(Optional::stream)
                .collect(joining(", "));
    }

    private static Map<String, String> known(String... namesAndValues) {
        Map<String, String> known = new LinkedHashMap<>();
        for (int i = 0; i < namesAndValues.length; i += 2) {
            known.put(namesAndValues[i], namesAndValues[i + 1]);
        }
        known.values().removeIf(String::isEmpty);
        return Collections.unmodifiableMap(known);
    }

    /** The kernel refuses to read an attribute that a port does not have. */
    private static String read(Path file) {
        try {
            return Files.readString(file).strip();
        } catch (IOException e) {
            return "";
        }
    }

    static Optional<String> unlessEmpty(String text) {
        return text.isEmpty() ? Optional.empty() : Optional.of(text);
    }
}
