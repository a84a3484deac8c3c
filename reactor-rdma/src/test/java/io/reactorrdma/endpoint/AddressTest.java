package io.reactorrdma.endpoint;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.reactorrdma.error.InvalidArgumentException;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class AddressTest {
    @ParameterizedTest
    @CsvSource({
        "shm://orders, shm://orders",
        "'  SHM://Orders.v2/ ', shm://orders.v2",
        "verbs://10.0.0.1:7471, verbs://10.0.0.1:7471",
        "Verbs://Node_1.Example:00080/, verbs://node_1.example:80",
        "verbs://[::1]:0, verbs://[::1]:0",
        "' Node1:7471 ', rdma://node1:7471",
        "[::1]:7471, rdma://[::1]:7471",
        "RDMA://10.0.0.1:0?Provider=EFA, rdma://10.0.0.1:0?provider=efa",
        "TCP://Host:1/, tcp://host:1",
        "fabric://host:1, fabric://host:1",
        "fabric://host:1?provider=efa&Domain=EFA_0, fabric://host:1?provider=efa&domain=efa_0",
        "fabric://host:1/?provider=tcp%3Bofi_rxm, fabric://host:1?provider=tcp;ofi_rxm",
        "verbs://[FE80::1%enP1s0]:65535, verbs://[fe80::1%enP1s0]:65535"
    })
    void anAddressPrintsAsTheStringThatParsesToIt(String typed, String printed) {
        Address address = Address.parse(typed);
        assertThat(address)
                .hasToString(printed)
                .isEqualTo(Address.parse(printed))
                .hasSameHashCodeAs(Address.parse(printed));
    }

    @ParameterizedTest
    @CsvSource({
        "'', shm://NAME",
        "udp://host:1, no such transport",
        "tcp://host:1?provider=efa, only fabric and rdma",
        "shm://, 1 to 64",
        "shm://a/b, 1 to 64",
        "verbs://host, HOST:PORT",
        "verbs://:1, HOST:PORT",
        "verbs://::1:80, brackets",
        "host, rdma://HOST:PORT",
        "::1:80, brackets",
        "host:70000, 0 to 65535",
        "fabric://host:1?provider=, provider=NAME",
        "fabric://host:1?provider=^tcp, provider=NAME",
        "fabric://host:1?providers=tcp, provider=NAME",
        "fabric://host:1?domain=efa_0, &domain=NAME after it",
        "fabric://host:1?provider=efa&domain=a-name-that-is-longer-than-any, at most 30",
        "verbs://host:1?provider=tcp, only fabric and rdma",
        "verbs://host:-1, HOST:PORT",
        "verbs://host:65536, 0 to 65535"
    })
    void aBadAddressIsQuotedWithTheRemedy(String typed, String remedy) {
        assertThatThrownBy(() -> Address.parse(typed))
                .isInstanceOf(InvalidArgumentException.class)
                .hasMessageContainingAll('"' + typed + '"', remedy);
    }

    @Property(seed = "1")
    void anyTextParsesAndPrintsBackOrGetsOneLine(@ForAll boolean shm, @ForAll String rest) {
        try {
            Address address = Address.parse((shm ? "shm://" : "verbs://") + rest + ":1");
            assertThat(Address.parse(address.toString())).isEqualTo(address);
        } catch (InvalidArgumentException e) {
            assertThat(e.getMessage()).hasLineCount(1).hasSizeLessThan(300);
        }
    }
}
