package io.reactorrdma.it.durable;

import static io.reactorrdma.it.support.Checks.await;
import static io.reactorrdma.it.support.Checks.bytesOf;
import static io.reactorrdma.it.support.Checks.failure;
import static io.reactorrdma.it.support.Checks.pattern;
import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.Listener;
import io.reactorrdma.Rdma;
import io.reactorrdma.connection.FlushMethod;
import io.reactorrdma.connection.RemoteRegion;
import io.reactorrdma.endpoint.Endpoint;
import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.endpoint.Window;
import io.reactorrdma.error.AccessException;
import io.reactorrdma.it.support.ConnectionFixture;
import io.reactorrdma.it.support.Prerequisites;
import io.reactorrdma.it.support.RecordingBackend;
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
import java.util.List;
import java.util.Locale;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** The rows of the flush table for persistent memory: on the guest's NVDIMM, with an rdma-core that has flush. */
class PmemTest {
    private static final Path DEVICE = Path.of("/dev/dax0.0");
    private static final Path TRACING = Path.of("/sys/kernel/tracing");
    private static long seed;

    private final ConnectionFixture fixture = new ConnectionFixture(Setup.ONE_POLLER);

    /** Counts, in the kernel, the write-backs that only Soft-RoCE's persistent flush does. */
    @BeforeAll
    static void watchTheKernel() throws IOException {
        Prerequisites.machineWith("the guest, and it overwrites the device", Boolean.getBoolean("it.guest"));
        Files.writeString(TRACING.resolve("kprobe_events"), "p:persist rxe_flush_pmem_iova\n");
        Files.writeString(TRACING.resolve("events/kprobes/persist/enable"), "1");
    }

    private static long persistentFlushes() throws IOException {
        return Long.parseLong(
                Files.readString(TRACING.resolve("kprobe_profile")).strip().split("\\s+")[1]);
    }

    @AfterEach
    void checkForLeaks() {
        fixture.close();
    }

    private RemoteRegion share(String transport, Rdma server, Rdma client, Region region, Access... rights) {
        String address =
                switch (transport) {
                    case "shm" -> "shm://pmem";
                    case "tcp" -> "tcp://127.0.0.1:0";
                    default -> TestTransport.freeAddress();
                };
        Listener listener = fixture.keep(await(Unhurried.server(server)
                .handle(c -> c.expose("pmem", region, rights).then(c.onDispose()))
                .bind(address)));
        return await(fixture.keep(await(Unhurried.client(client).connect(listener.address())))
                .remoteRegion("pmem"));
    }

    @ParameterizedTest
    @CsvSource({
        "verbs,  PERSIST,  true,  true,  true,  NATIVE",
        "verbs,  PERSIST,  true,  true,  false, NATIVE",
        "verbs,  PERSIST,  true,  false, true,  READ",
        "verbs,  PERSIST,  false, true,  true,  READ",
        "verbs,  PERSIST,  false, false, true,  READ",
        "verbs,  PERSIST,  false, false, false, SUPPLIED",
        "verbs,  VOLATILE, true,  true,  true,  SUPPLIED",
        "tcp,    PERSIST,  true,  true,  true,  SUPPLIED",
        "tcp,    VOLATILE, true,  true,  true,  SUPPLIED",
        "shm,    PERSIST,  true,  true,  true,  SUPPLIED",
        "shm,    VOLATILE, true,  true,  true,  SUPPLIED"
    })
    void aDurableFlushCompletesAfterTheStepOfItsRow(
            String transport,
            Region.DirectWrites writes,
            boolean nativeAtServer,
            boolean nativeAtClient,
            boolean readable,
            FlushMethod method)
            throws IOException {
        Rdma server = fixture.another(nativeAtServer);
        Region region = server.pmem(DEVICE, writes);
        RecordingBackend probe = RecordingBackend.on(region);
        Access[] rights = readable ? new Access[] {Access.READ, Access.WRITE} : new Access[] {Access.WRITE};
        RemoteRegion remote = share(transport, server, fixture.another(nativeAtClient), region, rights);
        byte[] data = pattern(++seed, 20_000);
        long before = persistentFlushes();
        probe.hold();

        remote.write(4000, ByteBuffer.wrap(data)).subscribe();
        CompletableFuture<Void> flushed =
                remote.flush(4000, data.length, Flush.DURABLE).toFuture();
        if (method == FlushMethod.SUPPLIED) {
            probe.awaitSync();
            assertThat(flushed).isNotDone();
            assertThat(probe.steps).endsWith("write 4000 20000");
            probe.release(0);
        }
        await(flushed);

        assertThat(bytesOf(region.slice(4000, data.length))).isEqualTo(data);
        assertThat(remote.flushMethod(Flush.DURABLE)).hasValue(method);
        assertThat(probe.steps.isEmpty()).isEqualTo(method != FlushMethod.SUPPLIED);
        assertThat(persistentFlushes() - before).isEqualTo(method == FlushMethod.NATIVE ? 1 : 0);
        assertThat(fixture.meter("rdma.flushes.durable", "method", method.name().toLowerCase(Locale.ROOT)))
                .isEqualTo(1);
    }

    @Test
    void whatTheOwnersCpuWritesForAPeerIsWrittenBackBeforeANativeFlush() {
        Rdma client =
                fixture.keep(Rdma.builder().disableNative(Verb.ATOMIC_WRITE).build());
        Region region = fixture.keepRegion(fixture.serverSide.pmem(DEVICE, Region.DirectWrites.PERSIST));
        RecordingBackend probe = RecordingBackend.on(region);
        RemoteRegion remote = share("verbs", fixture.serverSide, client, region, Access.values());

        await(remote.batch()
                .atomicWrite(64, 1)
                .fetchAndAdd(128, 1)
                .flush(0, 256, Flush.DURABLE)
                .execute());

        assertThat(remote.flushMethod(Flush.DURABLE)).hasValue(FlushMethod.NATIVE);
        assertThat(probe.steps).isEqualTo(List.of("write 64 8 on the poller", "write 128 8 on the poller"));
    }

    @ParameterizedTest
    @EnumSource(Region.DirectWrites.class)
    void anEndpointsPersistentFlushNeedsAWindowThatAllowsIt(Region.DirectWrites writes) {
        Region region = fixture.keepRegion(fixture.serverSide.pmem(DEVICE, writes));
        CompletableFuture<Window> exposed = new CompletableFuture<>();
        Listener listener = fixture.listen(fixture.server()
                .handleEndpoint(endpoint -> endpoint.accept(new byte[0])
                        .then(endpoint.expose(region, Access.WRITE))
                        .doOnNext(exposed::complete)
                        .then(endpoint.onDispose())));
        Endpoint client = fixture.keep(await(fixture.client().endpoint(listener.address())));
        await(client.connect(new byte[0]));
        Window window = await(exposed);

        await(client.flush(window.address(), window.key(), 64, Flush.VISIBLE));
        if (writes == Region.DirectWrites.PERSIST) {
            await(client.flush(window.address(), window.key(), 64, Flush.DURABLE));
        } else {
            failure(AccessException.class, client.flush(window.address(), window.key(), 64, Flush.DURABLE));
        }
    }

    @Test
    void theDeviceOpensWithItsContentsAndAKeptBufferNoLongerReachesIt() {
        Region first = fixture.serverSide.pmem(DEVICE);
        long last = first.length() - Long.BYTES;
        first.putLong(last, 42);
        await(first.persist(last, Long.BYTES));
        ByteBuffer kept = first.slice(last, Long.BYTES).asByteBuffer();
        first.close();

        kept.putLong(0, 43);

        assertThat(fixture.keepRegion(fixture.serverSide.pmem(DEVICE)).getLong(last))
                .isEqualTo(42);
    }
}
