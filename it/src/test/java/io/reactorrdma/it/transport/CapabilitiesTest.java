package io.reactorrdma.it.transport;

import static io.reactorrdma.it.support.Checks.await;
import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.Rdma;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.RemoteRegion;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.internal.jni.CapabilityFlags;
import io.reactorrdma.it.support.ConnectionFixture;
import io.reactorrdma.it.support.Prerequisites;
import io.reactorrdma.it.support.Setup;
import io.reactorrdma.it.support.TestTransport;
import io.reactorrdma.memory.Access;
import io.reactorrdma.memory.Flush;
import io.reactorrdma.memory.Region;
import io.reactorrdma.testing.Unhurried;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** That the suite runs on what it claims to, and takes the paths that a device's capabilities call for. */
class CapabilitiesTest {
    /** The version of rdma-core that this run is meant to have loaded. */
    static final String RDMA_CORE = "it.rdmaCore";

    /** The same for libfabric. */
    static final String LIBFABRIC = "it.libfabric";

    private static final int FIRST_WITH_FLUSH = 45;

    private final ConnectionFixture fixture = new ConnectionFixture(Setup.ONE_POLLER);

    @AfterEach
    void checkForLeaks() {
        fixture.close();
    }

    @Test
    void eachTransportHasEveryCapabilityThatItsLibraryAllows() throws IOException {
        Connection connection = fixture.pair().client();
        Matcher library = Pattern.compile("libibverbs\\.so\\.1\\.\\d+\\.(\\d+)")
                .matcher(Files.readString(Path.of("/proc/self/maps")));
        Set<Verb> expected = EnumSet.allOf(Verb.class);
        if (TestTransport.transport() == Transport.VERBS) {
            Prerequisites.machineWith("Soft-RoCE", Files.exists(Path.of("/sys/class/infiniband/rxe0")));
            assertThat(library.find()).isTrue();
            int version = Integer.parseInt(library.group(1));
            assertThat(version).isGreaterThanOrEqualTo(Integer.getInteger(RDMA_CORE, 0));
            expected.removeIf(verb -> verb == Verb.FLUSH && version < FIRST_WITH_FLUSH);
        }
        if (TestTransport.transport() == Transport.FABRIC) {
            assertThat(Rdma.info().transport(Transport.FABRIC).libraryVersion().orElseThrow())
                    .startsWith(System.getProperty(LIBFABRIC, ""));
        }
        if (TestTransport.transport() == Transport.FABRIC || TestTransport.transport() == Transport.TCP) {
            expected.removeAll(Set.of(Verb.FETCH_AND_ADD, Verb.COMPARE_AND_SWAP, Verb.ATOMIC_WRITE, Verb.FLUSH));
            expected.removeIf(verb -> verb == Verb.WRITE_WITH_IMMEDIATE
                    && !TestTransport.provider().matches("|tcp.*"));
        }
        if (TestTransport.hasTls() && TestTransport.transport() != Transport.SHM) {
            expected = EnumSet.of(Verb.SEND, Verb.RECEIVE);
        }
        assertThat(Arrays.stream(Verb.values()).filter(connection.capabilities()::isNative))
                .containsExactlyElementsOf(expected);
    }

    @Test
    void aCapabilityThatOneEndLacksIsEmulatedForBoth() {
        Rdma lesser = fixture.keep(
                Rdma.builder().disableNative(Verb.FLUSH, Verb.ATOMIC_WRITE).build());
        ConnectionFixture.Pair pair = fixture.pair(Unhurried.server(lesser), fixture.client());
        assertThat(pair.client().capabilities().isNative(Verb.FLUSH)).isFalse();
        RemoteRegion remote =
                fixture.share(pair, lesser.allocate(8), Access.values()).remote();
        await(remote.atomicWrite(0, 1).then(remote.flush(Flush.VISIBLE)));
        assertThat(fixture.meter("rdma.operations", "operation", "atomic_write", "method", "supplied"))
                .isEqualTo(1);
        assertThat(fixture.meter("rdma.operations", "operation", "flush", "method", "native"))
                .isZero();
    }

    @Test
    void theOlderPostingInterfaceCarriesImmediatesAndAtomics() {
        Rdma older = fixture.keep(
                Setup.masking(CapabilityFlags.BATCH_API, Long.MAX_VALUE).build());
        ConnectionFixture.Pair pair = fixture.pair(fixture.server(), Unhurried.client(older));
        boolean byDevice = TestTransport.transport() == Transport.VERBS
                && pair.client().capabilities().isNative(Verb.FETCH_AND_ADD);
        Region region = fixture.keepRegion(
                fixture.serverSide.allocate(8, byDevice ? Region.Atomics.DEVICE : Region.Atomics.CPU));
        RemoteRegion remote = fixture.share(pair, region, Access.values()).remote();
        assertThat(await(remote.batch()
                        .writeWithImmediate(0, ByteBuffer.wrap(new byte[] {3}), 0x01020304)
                        .fetchAndAdd(0, 4)
                        .compareAndSwap(0, 7, 9)
                        .fetchAndAdd(0, 0)
                        .execute()))
                .containsExactly(3L, 7L, 9L);
        assertThat(await(pair.server().notifications().next())).isEqualTo(0x01020304);
    }

    @Test
    void onlyTheOwnerNeedsWindowsAndCapabilitiesSaysWhichWayThatHolds() {
        Rdma windowless = fixture.keep(Rdma.builder()
                .meterRegistry(fixture.meters)
                .disableNative(Verb.EXPOSE)
                .build());
        ConnectionFixture.Pair pair = fixture.pair(fixture.server(), Unhurried.client(windowless));

        await(fixture.share(pair, 8).remote().write(0, ByteBuffer.allocate(8)));

        assertThat(fixture.meter("rdma.operations", "operation", "write", "method", "native"))
                .isOne();
        assertThat(pair.client().capabilities().isNative(Verb.WRITE)).isTrue();
        assertThat(pair.server().capabilities().isNative(Verb.WRITE)).isFalse();
    }
}
