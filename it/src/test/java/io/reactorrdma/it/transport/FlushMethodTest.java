package io.reactorrdma.it.transport;

import static io.reactorrdma.it.support.Checks.await;
import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.Rdma;
import io.reactorrdma.connection.FlushMethod;
import io.reactorrdma.connection.RemoteRegion;
import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.it.support.ConnectionFixture;
import io.reactorrdma.it.support.Setup;
import io.reactorrdma.memory.Access;
import io.reactorrdma.memory.Flush;
import io.reactorrdma.memory.Region;
import io.reactorrdma.testing.Unhurried;
import java.nio.ByteBuffer;
import java.util.Locale;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The first row of the flush table, for each pairing of ends with and without native flush. */
class FlushMethodTest {
    private final ConnectionFixture fixture = new ConnectionFixture(Setup.ONE_POLLER);

    @AfterEach
    void checkForLeaks() {
        fixture.close();
    }

    @ParameterizedTest
    @CsvSource({"true, true", "true, false", "false, true", "false, false"})
    void aVisibleFlushIsNativeOnlyIfBothEndsHaveThat(boolean atServer, boolean atClient) {
        boolean present = fixture.pair().client().capabilities().isNative(Verb.FLUSH);
        Rdma server = fixture.another(atServer);
        ConnectionFixture.Pair pair =
                fixture.pair(Unhurried.server(server), Unhurried.client(fixture.another(atClient)));
        Region region = server.allocate(8);
        boolean isNative = present && atServer && atClient;

        assertFlushes(pair, region, isNative ? FlushMethod.NATIVE : FlushMethod.READ, Access.READ, Access.WRITE);
        assertFlushes(pair, region, isNative ? FlushMethod.NATIVE : FlushMethod.SUPPLIED, Access.WRITE);
    }

    private void assertFlushes(ConnectionFixture.Pair pair, Region region, FlushMethod method, Access... rights) {
        RemoteRegion remote = fixture.share(pair, region, rights).remote();
        String[] tags = {"operation", "flush", "method", method.name().toLowerCase(Locale.ROOT)};
        long before = fixture.meter("rdma.operations", tags);

        remote.write(3, ByteBuffer.wrap(new byte[] {(byte) rights.length})).subscribe();
        await(remote.flush(Flush.VISIBLE));

        assertThat(region.getByte(3)).isEqualTo((byte) rights.length);
        assertThat(remote.flushMethod(Flush.VISIBLE)).hasValue(method);
        assertThat(remote.flushMethod(Flush.DURABLE)).isEmpty();
        assertThat(fixture.meter("rdma.operations", tags)).isEqualTo(before + 1);
    }
}
