package io.reactorrdma.it.hosts;

import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.Rdma;
import io.reactorrdma.endpoint.Address;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.info.RdmaInfo;
import io.reactorrdma.it.support.Exchange;
import io.reactorrdma.it.support.Hosts;
import io.reactorrdma.it.support.Prerequisites;
import io.reactorrdma.it.support.TestTransport;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** {@code rdma://} in the guest. A server beside the client is another user's, so that shm does not reach it. */
class OneCardTest {
    private static final String AS_NOBODY =
            "exec setpriv --reuid=65534 --inh-caps=+dac_override --ambient-caps=+dac_override \"$@\"";
    private static final String HIDE_CARD = "mount -t tmpfs none /dev/infiniband && ";

    private final String address =
            "rdma://" + Address.parse(TestTransport.freeAddress()).host() + ":0";

    @BeforeEach
    void needsTheGuest() {
        Prerequisites.machineWith("the guest, and it changes the network", Boolean.getBoolean("it.guest"));
    }

    private static List<String> under(String script) {
        return List.of("unshare", "--mount", "sh", "-c", script, "sh");
    }

    @Test
    void twoCardsUseVerbsWithoutLibfabricAndAClientWithNoCardUsesTcp(@TempDir Path folder) throws IOException {
        try (Exchange.Server server = Exchange.serve(under(AS_NOBODY), address)) {

            assertThat(Exchange.call(LoadingTest.withoutLibfabric(folder), server.address()))
                    .contains("verified over verbs");
            assertThat(Exchange.call(under(HIDE_CARD + "exec \"$@\""), server.address()))
                    .contains("needs an RDMA device", "verified over tcp");
        }
    }

    @Test
    void aClientWithACardReachesAServerWithoutOne() {
        try (Exchange.Server server = Exchange.serve(under(HIDE_CARD + AS_NOBODY), address)) {
            assertThat(server.log()).singleElement().asString().contains("listens on tcp and shm");
            assertThat(Exchange.call(List.of(), server.address()))
                    .contains("offers no RDMA device", "verified over tcp");
        }
    }

    /** Unlike a host that has a card and no listener, one without a card does not refuse: it stays silent. */
    @Test
    void aClientWithACardDoesNotGuessAtAHostThatHasNone() {
        try (Hosts hosts = new Hosts()) {
            // A software device works only in the first namespace, so that is where the client's end of the wire goes.
            hosts.second.ip("link set wire netns " + ProcessHandle.current().pid());
            Prerequisites.prepare(
                    "a device on the wire",
                    "sh",
                    "-ec",
                    "ip address add " + hosts.second.ipv4() + "/24 dev wire; ip link set wire up;"
                            + " rdma link add rxe1 type rxe netdev wire");
            try (Exchange.Server server = Exchange.serve(hosts.first.prefix(), hosts.first.ipv4() + ":0")) {
                assertThat(Exchange.call(List.of(), server.address()))
                        .contains("verified over tcp")
                        .doesNotContain("did not answer");
            } finally {
                Prerequisites.prepare("the device go", "rdma", "link", "delete", "rxe1");
            }
        }
    }

    @Test
    void infoFindsTheDeviceAndItsPort() {
        RdmaInfo.TransportInfo verbs = Rdma.info().transport(Transport.VERBS);

        assertThat(verbs.isUsable()).isTrue();
        assertThat(verbs.devices()).anySatisfy(device -> {
            assertThat(device.capabilities().isNative(Verb.WRITE)).isTrue();
            assertThat(device.ports()).extracting(RdmaInfo.Port::state).contains("ACTIVE");
            assertThat(device.details()).containsEntry("kind", "RoCE");
            assertThat(device.ports().get(0).details())
                    .containsKey("mtu")
                    .extractingByKey("gids")
                    .asString()
                    .contains("ffff:c000:0201 (RoCE v2)");
        });
    }
}
