package io.reactorrdma.internal.info;

import static java.util.stream.Collectors.joining;

import io.reactorrdma.info.RdmaInfo;
import io.reactorrdma.internal.jni.NativeLibrary;
import java.io.IOException;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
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
    /** libibverbs heeds the same variable. */
    private static final Path CLASSES =
            Path.of(Objects.requireNonNullElse(System.getenv("SYSFS_PATH"), "/sys"), "class");

    private static final Path DEVICES = CLASSES.resolve("infiniband");

    private static final int MAX_GIDS = 256;

    private Sysfs() {}

    private record Found(
            int number, String state, String linkLayer, Optional<String> networkInterface, Map<String, String> details)
            implements RdmaInfo.Port {}

    /** The kinds of device that a host has. */
    public record Hardware(boolean hasVerbs, boolean hasIwarp, boolean hasEfa) {
        public static final Hardware NONE = new Hardware(false, false, false);
    }

    /** Returns what this host has and this process could use. It loads no library of theirs. */
    public static Hardware hardware() {
        if (!NativeLibrary.isAvailable()) {
            return Hardware.NONE;
        }
        List<String> all = namesIn(DEVICES).toList();
        return new Hardware(
                !all.stream().allMatch(Sysfs::isEfa),
                all.stream().anyMatch(Sysfs::isIwarp),
                all.stream().anyMatch(Sysfs::isEfa));
    }

    /** Returns whether this host has a device that any provider of libfabric could drive. */
    static boolean hasFabricDevice() {
        return Stream.concat(namesIn(DEVICES), namesIn(CLASSES.resolve("cxi")))
                .findAny()
                .isPresent();
    }

    /** Returns the IP addresses that lead to this host's verbs devices. */
    public static List<InetAddress> deviceAddresses() {
        return addressesOf(namesIn(DEVICES));
    }

    /** Returns those of RoCE and InfiniBand devices, whose ports are apart from TCP's. */
    public static List<InetAddress> addressesWithOwnPorts() {
        return addressesOf(namesIn(DEVICES).filter(device -> !isIwarp(device) && !isEfa(device)));
    }

    private static List<InetAddress> addressesOf(Stream<String> devices) {
        return devices.map(DEVICES::resolve)
                .flatMap(Sysfs::interfacesOf)
                .filter(name -> !name.isEmpty())
                .distinct()
                .flatMap(Sysfs::addressesOf)
                .filter(address -> !address.isLinkLocalAddress() && !address.isLoopbackAddress())
                .toList();
    }

    /** A GID names the interface on Ethernet, which may be a bond or a VLAN. On InfiniBand, the card has its own. */
    private static Stream<String> interfacesOf(Path device) {
        Stream<String> ofGids = namesIn(device.resolve("ports"))
                .flatMap(port -> IntStream.range(0, MAX_GIDS)
                        .mapToObj(index -> read(device.resolve("ports/" + port + "/gid_attrs/ndevs/" + index))));
        return Stream.concat(ofGids, namesIn(device.resolve("device/net")));
    }

    private static Stream<InetAddress> addressesOf(String name) {
        try {
            return Stream.ofNullable(NetworkInterface.getByName(name)).flatMap(NetworkInterface::inetAddresses);
        } catch (SocketException e) {
            return Stream.empty();
        }
    }

    private static Stream<String> namesIn(Path folder) {
        return Stream.of(Objects.requireNonNullElse(folder.toFile().list(), new String[0]))
                .sorted();
    }

    private static boolean isEfa(String device) {
        try {
            return DEVICES.resolve(device).resolve("device/driver").toRealPath().endsWith("efa");
        } catch (IOException e) {
            return false;
        }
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
                        read(CLASSES.resolve("net").resolve(network).resolve("mtu")),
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
