package io.reactorrdma.samples.interop;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.util.Objects.requireNonNull;

import io.reactorrdma.Rdma;
import io.reactorrdma.endpoint.Endpoint;
import io.reactorrdma.endpoint.Window;
import io.reactorrdma.memory.Access;
import io.reactorrdma.memory.Region;
import io.reactorrdma.memory.Slice;
import io.reactorrdma.samples.support.Failure;
import java.nio.ByteOrder;
import java.util.concurrent.atomic.AtomicLong;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import reactor.core.publisher.Mono;

/**
 * Either end of rping. In each round the client tells where its text is, the server reads that and says so, the client
 * tells where it wants it back, and the server writes it there and says so.
 */
@Command(name = "rping", description = "Talks to rdma-core's rping: reads and writes on addresses and keys.")
public final class Rping {
    /** An address (8), a key (4) and a length (4), big-endian. */
    private static final int ADVERT = 16;

    private static final int MAX_SIZE = 1 << 16;

    private final AtomicLong rounds = new AtomicLong();

    private record Advert(long address, long key, int length) {
        static Advert in(Slice message) {
            var bytes = message.asByteBuffer().order(ByteOrder.BIG_ENDIAN);
            return new Advert(bytes.getLong(), Integer.toUnsignedLong(bytes.getInt()), bytes.getInt());
        }
    }

    @Command(description = "Serves one client, for COUNT rounds or until it leaves.")
    void server(
            @Mixin Target target,
            @Parameters(index = "2", arity = "0..1", paramLabel = "COUNT", defaultValue = "0") long count) {
        Region incoming = Rdma.shared().allocate(ADVERT);
        Region go = Rdma.shared().allocate(ADVERT);
        Region text = Rdma.shared().allocate(MAX_SIZE);
        target.serveOne(endpoint -> {
            Mono<Advert> next = endpoint.receive(incoming).map(done -> Advert.in(incoming));
            Mono<Void> round = next.flatMap(source -> {
                Failure.require(source.length >= 0 && source.length <= MAX_SIZE, "The client's size is over 64 KiB.");
                Slice copy = text.slice(0, source.length);
                return endpoint.read(source.address, source.key, copy)
                        .then(endpoint.send(go))
                        .then(next)
                        .flatMap(sink -> endpoint.write(sink.address, sink.key, copy))
                        .doOnSuccess(nothing -> rounds.incrementAndGet())
                        .then(endpoint.send(go));
            });
            return endpoint.accept(Target.NO_DATA)
                    .then(round.repeat(() -> rounds.get() != count).then());
        });
        System.out.println("served " + rounds + " rounds");
    }

    @Command(description = "Runs COUNT rounds, 10 by default, and checks what comes back.")
    void client(
            @Mixin Target target,
            @Parameters(index = "2", arity = "0..1", paramLabel = "COUNT", defaultValue = "10") int count,
            @Option(
                            names = {"-S", "--size"},
                            defaultValue = "64",
                            description = "At most the server's. Default: 64.")
                    int size) {
        Failure.require(size > 0 && size <= MAX_SIZE, "The size must be from 1 to 65536.");
        Region text = Rdma.shared().allocate(size);
        Region echo = Rdma.shared().allocate(size);
        Region messages = Rdma.shared().allocate(2 * ADVERT);
        Endpoint endpoint = target.dial();
        endpoint.connect(Target.NO_DATA).block();
        Window source = requireNonNull(endpoint.expose(text, Access.READ).block());
        Window sink = requireNonNull(endpoint.expose(echo, Access.WRITE).block());
        for (int round = 0; round < count; round++) {
            // rping's server sends back a C string, so only the last byte is zero.
            text.put(0, ("ping " + round + " ").repeat(size).getBytes(US_ASCII), 0, size - 1);
            advertise(endpoint, source, size, messages);
            advertise(endpoint, sink, size, messages);
            Failure.require(text.asByteBuffer().equals(echo.asByteBuffer()), "Round " + round + " came back changed.");
        }
        System.out.println("verified " + count + " rounds of " + size + " bytes");
        Rdma.shared().dispose();
    }

    /** Waits for the server's answer. */
    private static void advertise(Endpoint endpoint, Window window, int size, Region messages) {
        messages.asByteBuffer()
                .order(ByteOrder.BIG_ENDIAN)
                .putLong(window.address())
                .putInt((int) window.key())
                .putInt(size);
        Mono.when(endpoint.receive(messages.slice(ADVERT, ADVERT)), endpoint.send(messages.slice(0, ADVERT)))
                .block();
    }
}
