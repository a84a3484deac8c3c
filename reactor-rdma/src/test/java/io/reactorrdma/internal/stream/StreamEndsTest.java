package io.reactorrdma.internal.stream;

import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.endpoint.Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.HashMap;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class StreamEndsTest {
    private static final InetAddress LOOPBACK = InetAddress.getLoopbackAddress();
    private static final StreamEnds CLAIMED = new StreamEnds(new InetSocketAddress(LOOPBACK, 4711), LOOPBACK);
    private static final Address ON_SHM = Address.parse("shm://pid-1");

    @Test
    void aClientOnACardCannotPassForALocalOne() {
        assertThat(StreamEnds.of(CLAIMED.toMetadata(), ON_SHM)).contains(CLAIMED);
        assertThat(StreamEnds.of(CLAIMED.toMetadata(), Address.parse("verbs://192.0.2.7:1"))
                        .map(StreamEnds::client))
                .contains(new InetSocketAddress("192.0.2.7", 4711));
    }

    @ParameterizedTest
    @CsvSource({"client-port, 65536", "client-port, -1", "client-host, localhost", "server-host, ''"})
    void whatIsNoAddressIsRefused(String key, String value) {
        Map<String, String> metadata = new HashMap<>(CLAIMED.toMetadata());
        metadata.put(key, value);

        assertThat(StreamEnds.of(metadata, ON_SHM)).isEmpty();
    }
}
