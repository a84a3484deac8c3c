package io.reactorrdma.samples.info;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.mapping;

import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.info.RdmaInfo;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** The findings, for a person. */
public final class InfoText {
    private InfoText() {}

    static String of(RdmaInfo info) {
        List<String> lines = new ArrayList<>();
        for (Transport transport : Transport.values()) {
            lines.addAll(of(info, transport));
        }
        lines.add("memlock limit: "
                + (info.memlockLimit().isPresent() ? info.memlockLimit().getAsLong() + " bytes" : "none"));
        return String.join("\n", lines);
    }

    /** Returns the lines about one transport. */
    public static List<String> of(RdmaInfo info, Transport transport) {
        List<String> lines = new ArrayList<>();
        RdmaInfo.TransportInfo found = info.transport(transport);
        lines.add(transport + ": " + (found.isUsable() ? "usable" : "not usable")
                + found.libraryVersion().map(version -> ", library " + version).orElse(""));
        addDevices(found.devices(), lines);
        for (RdmaInfo.Problem problem : found.problems()) {
            lines.add("  problem: " + problem.description());
            lines.add("  remedy:  " + problem.remedy());
        }
        return lines;
    }

    /** A provider has a domain for each interface, and those that are alike share a line. */
    private static void addDevices(List<RdmaInfo.Device> devices, List<String> lines) {
        record Kind(String title, List<RdmaInfo.Port> ports, List<String> verbs, Map<String, String> details) {}
        devices.stream()
                .collect(groupingBy(
                        device -> new Kind(
                                device.provider()
                                        .map(name -> "provider " + name + " on")
                                        .orElse("device"),
                                device.ports(),
                                nativeVerbs(device),
                                device.details()),
                        LinkedHashMap::new,
                        mapping(RdmaInfo.Device::name, joining(", "))))
                .forEach((kind, names) -> {
                    lines.add("  " + kind.title + " " + names);
                    kind.details.forEach((name, value) -> lines.add("    " + name + ": " + value));
                    for (RdmaInfo.Port port : kind.ports) {
                        lines.add("    port " + port.number() + ": " + port.state() + ", " + port.linkLayer()
                                + port.networkInterface()
                                        .map(name -> ", " + name)
                                        .orElse(""));
                        port.details().forEach((name, value) -> lines.add("      " + name + ": " + value));
                    }
                    lines.add("    native: " + String.join(", ", kind.verbs));
                });
    }

    static List<String> nativeVerbs(RdmaInfo.Device device) {
        return Arrays.stream(Verb.values())
                .filter(device.capabilities()::isNative)
                .map(verb -> verb.name().toLowerCase(Locale.ROOT))
                .toList();
    }
}
