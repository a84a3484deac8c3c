package io.reactorrdma.it.suites;

import java.io.File;
import java.io.IOException;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;

/** The RDMA device of this host, if it has one. */
final class Card {
    private Card() {}

    /** Returns this host's own IPv4 address on an RDMA device, or the one in {@code RDMA_TEST_HOST}. */
    static Optional<String> address() throws IOException {
        if (System.getenv("RDMA_TEST_HOST") != null) {
            return Optional.of(System.getenv("RDMA_TEST_HOST"));
        }
        for (String name : interfacesOfDevices()) {
            NetworkInterface network = NetworkInterface.getByName(name);
            Optional<String> address = network == null || !network.isUp()
                    ? Optional.empty()
                    : network.inetAddresses()
                            .map(InetAddress::getHostAddress)
                            .filter(text -> !text.contains(":"))
                            .findFirst();
            if (address.isPresent()) {
                return address;
            }
        }
        return Optional.empty();
    }

    /** A card lists its interfaces; a software device names the one that it sits on. */
    private static List<String> interfacesOfDevices() throws IOException {
        List<String> names = new ArrayList<>();
        for (File device : Objects.requireNonNullElse(new File("/sys/class/infiniband").listFiles(), new File[0])) {
            names.addAll(List.of(Objects.requireNonNullElse(new File(device, "device/net").list(), new String[0])));
            Path parent = device.toPath().resolve("parent");
            if (Files.isRegularFile(parent)) {
                names.add(Files.readString(parent).strip());
            }
        }
        return names;
    }
}
