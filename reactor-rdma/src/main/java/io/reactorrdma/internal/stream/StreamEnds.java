package io.reactorrdma.internal.stream;

import io.reactorrdma.endpoint.Address;
import io.reactorrdma.internal.bootstrap.StreamRoutes;
import io.reactorrdma.internal.transport.Addresses;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.Map;
import java.util.Optional;

/** The TCP addresses that a stream stands in for, which its client tells the server as metadata. */
record StreamEnds(InetSocketAddress client, InetAddress server) {
    private static final String CLIENT_HOST = "client-host";
    private static final String CLIENT_PORT = "client-port";
    private static final String SERVER_HOST = "server-host";

    Map<String, String> toMetadata() {
        return Map.of(
                CLIENT_HOST, client.getAddress().getHostAddress(),
                CLIENT_PORT, Integer.toString(client.getPort()),
                SERVER_HOST, server.getHostAddress());
    }

    /**
     * Only on shm, where the client is of our own user, is it believed where it is. Empty if it has not said so well.
     */
    static Optional<StreamEnds> of(Map<String, String> metadata, Address peer) {
        String port = metadata.getOrDefault(CLIENT_PORT, "");
        if (!port.matches("[0-9]{1,5}") || Integer.parseInt(port) > Character.MAX_VALUE) {
            return Optional.empty();
        }
        return StreamRoutes.parse(Addresses.isShm(peer) ? metadata.getOrDefault(CLIENT_HOST, "") : peer.host())
                .flatMap(client -> StreamRoutes.parse(metadata.getOrDefault(SERVER_HOST, ""))
                        .map(server -> new StreamEnds(new InetSocketAddress(client, Integer.parseInt(port)), server)));
    }
}
