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

/** A client and a server that share no memory, or no user. */
class TwoHostsTest {
    @ParameterizedTest
    @CsvSource({
        "198.51.100.1, 198.51.100.1",
        "0.0.0.0, 198.51.100.1",
        "0.0.0.0, [2001:db8::1]",
        "[::], 198.51.100.1",
        "[2001:db8::1], [2001:DB8::1]"
    })
    void twoNamespacesExchangeVerifiedData(String bound, String dialled) {
        try (Hosts hosts = new Hosts();
                Exchange.Server server = Exchange.serve(hosts.first.prefix(), "rdma://" + bound + ":0")) {
            String address = dialled + ":" + Address.parse(server.address()).port();
            assertThat(Exchange.call(hosts.second.prefix(), address))
                    .containsOnlyOnce("fell back to tcp")
                    .endsWith("verified over tcp, fallbacks 1");
            assertThat(Exchange.call(hosts.second.prefix(), "tcp://" + address))
                    .isEqualTo("verified over tcp, fallbacks 0");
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
    void anotherUsersServerIsReachedOverTcp() {
        try (Exchange.Server server = Exchange.serve(Prerequisites.anotherUser(), "127.0.0.1:0")) {
            assertThat(Exchange.call(List.of(), server.address()))
                    .contains("fell back to tcp. No process of this user listens on shm://127.0.0.1:")
                    .endsWith("verified over tcp, fallbacks 1");
        }
    }
}
