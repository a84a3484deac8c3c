package io.reactorrdma.samples.check.cases;

import static io.reactorrdma.samples.check.cases.Expect.value;

import io.reactorrdma.Rdma;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Message;
import io.reactorrdma.connection.RemoteRegion;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.info.RdmaInfo;
import io.reactorrdma.memory.Access;
import io.reactorrdma.memory.Region;
import io.reactorrdma.samples.info.InfoText;
import io.reactorrdma.samples.support.Failure;
import java.util.EnumSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** What the two machines have, and how fast they are. */
final class MachineCases {
    private static final Set<String> CARD_PROVIDERS = Set.of("efa", "cxi", "opx", "psm2");
    private static final long MEASURE_NANOS = TimeUnit.MILLISECONDS.toNanos(500);
    private static final int SHORT = 64;
    private static final int LONG = 1 << 20;
    private static final int BURST = 8;

    private MachineCases() {}

    static List<Case> all() {
        return List.of(
                new Case("card", MachineCases::describe), new Case("speed", MachineCases::echo, MachineCases::measure));
    }

    private static void describe(Side side) throws InterruptedException {
        Connection connection = side.connect();
        RdmaInfo info = Rdma.info();
        boolean hasProvider = info.transport(Transport.FABRIC).devices().stream()
                .anyMatch(device -> CARD_PROVIDERS.contains(device.provider().orElse("")));
        boolean hasCard = hasProvider || info.transport(Transport.VERBS).isUsable();
        // So that their lines do not mix, the client speaks after the server.
        String theirs = side.isServer() ? "" : side.relay().hear();
        side.relay()
                .report("Java " + Runtime.version() + ", Linux " + System.getProperty("os.version") + ", "
                        + System.getProperty("os.arch"));
        EnumSet.of(Transport.VERBS, hasProvider ? Transport.FABRIC : Transport.VERBS, connection.transport())
                .forEach(transport -> InfoText.of(info, transport).forEach(side.relay()::report));
        side.relay()
                .report("native on this connection: "
                        + Stream.of(Verb.values())
                                .filter(connection.capabilities()::isNative)
                                .toList()
                                .toString()
                                .toLowerCase(Locale.ROOT));
        if (side.isServer()) {
            side.relay().tell(Boolean.toString(hasCard));
            return;
        }
        boolean overTcp = connection.transport() == Transport.TCP;
        Failure.require(
                !(overTcp && hasCard && Boolean.parseBoolean(theirs)),
                "Both ends have an RDMA card, and the traffic went over TCP. The log says why it did not move."
                        + " Give --address rdma:// and the IP address of the server's card.");
    }

    private static void echo(Side side) throws InterruptedException {
        Connection connection = side.expose(side.rdma().allocate(LONG), Access.WRITE);
        connection.send(connection.receive()).block();
    }

    private static void measure(Side side) throws InterruptedException {
        Connection connection = side.connect();
        RemoteRegion remote = value(connection.remoteRegion(Side.REGION));
        Region source = side.region(side.data().bytes(0, LONG));
        Message ping = Message.of(side.data().bytes(0, SHORT));
        double trip = nanosEach(connection.send(ping).then(connection.receive().next()));
        double write = nanosEach(Flux.range(0, BURST)
                        .flatMap(i -> remote.write(0, source))
                        .then())
                / BURST;
        connection.shutdownOutput().block();
        side.relay()
                .report(String.format(
                        Locale.ROOT,
                        "round trip of 64 bytes: %.1f us; writes of 1 MiB: %.0f MB/s",
                        trip / 1e3,
                        LONG * 1e3 / write));
    }

    /** Repeats it on the poller: once to warm up, and once to measure. */
    private static double nanosEach(Mono<?> work) {
        double nanos = 0;
        for (int run = 0; run < 2; run++) {
            long start = System.nanoTime();
            long count = value(work.thenReturn(1)
                    .repeat(() -> System.nanoTime() - start < MEASURE_NANOS)
                    .count());
            nanos = (double) (System.nanoTime() - start) / count;
        }
        return nanos;
    }
}
