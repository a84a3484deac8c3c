package io.reactorrdma.it.hosts;

import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.endpoint.Address;
import io.reactorrdma.it.support.Exchange;
import io.reactorrdma.it.support.Hosts;
import io.reactorrdma.it.support.Prerequisites;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A client and a server that share no memory, no user or no version of libfabric. */
class TwoHostsTest {
    @ParameterizedTest
    @CsvSource({
        "198.51.100.1, 198.51.100.1, ''",
        "0.0.0.0, 198.51.100.1, ''",
        "[::], 198.51.100.1, ?provider=tcp;ofi_rxm",
        "[2001:db8::1], [2001:DB8::1], ''",
        "[2001:db8::1], [2001:db8::1], ?provider=tcp;ofi_rxm"
    })
    void twoNamespacesExchangeVerifiedData(String bound, String dialled, String query) {
        try (Hosts hosts = new Hosts();
                Exchange.Server server = Exchange.serve(hosts.first.prefix(), "rdma://" + bound + ":0" + query)) {
            String address = dialled + ":" + Address.parse(server.address()).port() + query;

            assertThat(Exchange.call(hosts.second.prefix(), address))
                    .containsOnlyOnce("fell back to fabric")
                    .endsWith("verified over fabric, fallbacks 1");
            assertThat(Exchange.call(hosts.first.prefix(), address)).isEqualTo("verified over shm, fallbacks 0");
        }
    }

    @Test
    void aListenerOnOneAddressIsNotReachedAtAnother() {
        try (Hosts hosts = new Hosts();
                Exchange.Server server = Exchange.serve(hosts.first.prefix(), "rdma://127.0.0.1:7471")) {
            for (Hosts.Host host : List.of(hosts.first, hosts.second)) {
                assertThat(Exchange.call(host.prefix(), hosts.first.ipv4() + ":7471"))
                        .contains("by any transport", "Connection refused");
            }
            assertThat(Exchange.call(hosts.first.prefix(), server.address())).contains("verified over shm");
        }
    }

    @Test
    void aLocalListenerIsNotTakenForTheRemoteOneOnItsPort() {
        try (Hosts hosts = new Hosts();
                Exchange.Server local = Exchange.serve(hosts.second.prefix(), "rdma://0.0.0.0:7471")) {
            int port = Address.parse(local.address()).port();

            assertThat(Exchange.call(hosts.second.prefix(), hosts.first.ipv4() + ":" + port))
                    .contains("Connection refused");
        }
    }

    @Test
    void anotherUsersServerIsReachedOverFabric() {
        try (Exchange.Server server = Exchange.serve(Prerequisites.anotherUser(), "127.0.0.1:0")) {
            assertThat(Exchange.call(List.of(), server.address()))
                    .contains("fell back to fabric. No process of this user listens on shm://127.0.0.1:")
                    .endsWith("verified over fabric, fallbacks 1");
        }
    }

    @ParameterizedTest
    @CsvSource({"tcp, true", "tcp, false", "tcp;ofi_rxm, true", "tcp;ofi_rxm, false"})
    void theTwoVersionsOfLibfabricTalkToEachOther(String provider, boolean serverIsNewer) {
        List<String> newer = List.of("env", Prerequisites.newer("libfabric"));
        try (Exchange.Server server =
                Exchange.serve(serverIsNewer ? newer : List.of(), "fabric://127.0.0.1:0?provider=" + provider)) {
            assertThat(Exchange.call(serverIsNewer ? List.of() : newer, server.address()))
                    .isEqualTo("verified over fabric, fallbacks 0");
        }
    }
}
