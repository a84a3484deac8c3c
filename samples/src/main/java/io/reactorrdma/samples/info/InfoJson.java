package io.reactorrdma.samples.info;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.info.RdmaInfo;

/** The findings, for a program. Every field is always there, as null if it has no value. */
final class InfoJson {
    private InfoJson() {}

    static String of(RdmaInfo info) {
        ObjectNode root = JsonNodeFactory.instance.objectNode();
        ObjectNode transports = root.putObject("transports");
        for (Transport transport : Transport.values()) {
            fill(transports.putObject(transport.toString()), info.transport(transport));
        }
        root.put("memlock_bytes", info.memlockLimit().stream().boxed().findAny().orElse(null));
        return root.toString();
    }

    private static void fill(ObjectNode node, RdmaInfo.TransportInfo found) {
        node.put("usable", found.isUsable())
                .put("library_version", found.libraryVersion().orElse(null));
        ArrayNode devices = node.putArray("devices");
        found.devices().forEach(device -> fill(devices.addObject(), device));
        ArrayNode problems = node.putArray("problems");
        found.problems()
                .forEach(problem -> problems.addObject()
                        .put("description", problem.description())
                        .put("remedy", problem.remedy()));
    }

    private static void fill(ObjectNode node, RdmaInfo.Device device) {
        node.put("name", device.name()).put("provider", device.provider().orElse(null));
        ArrayNode ports = node.putArray("ports");
        for (RdmaInfo.Port port : device.ports()) {
            ObjectNode one = ports.addObject()
                    .put("number", port.number())
                    .put("state", port.state())
                    .put("link_layer", port.linkLayer())
                    .put("interface", port.networkInterface().orElse(null));
            port.details().forEach(one.putObject("details")::put);
        }
        device.details().forEach(node.putObject("details")::put);
        InfoText.nativeVerbs(device).forEach(node.putArray("native")::add);
    }
}
