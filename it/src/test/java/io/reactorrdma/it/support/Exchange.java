package io.reactorrdma.it.support;

import static io.reactorrdma.it.support.Checks.assertSame;
import static io.reactorrdma.it.support.Checks.await;
import static io.reactorrdma.it.support.Checks.bytesOf;
import static io.reactorrdma.it.support.Checks.pattern;
import static org.assertj.core.api.Assertions.assertThat;

import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import io.reactorrdma.Listener;
import io.reactorrdma.Rdma;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Message;
import io.reactorrdma.connection.RemoteRegion;
import io.reactorrdma.memory.Access;
import io.reactorrdma.memory.Flush;
import io.reactorrdma.memory.Region;
import io.reactorrdma.testing.Unhurried;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** A server and a client for two processes, which use every operation and check every byte at both ends. */
public final class Exchange {
    private static final int[] LENGTHS = {0, 1, 64, 1000, 2048, 5000, 70_000, 1_500_000};
    private static final int MEMORY = 1_300_000;
    private static final String LISTENING = "listening on ";

    private Exchange() {}

    /** Takes {@code serve} or {@code call} and an address. */
    public static void main(String[] arguments) throws IOException {
        MeterRegistry meters = new SimpleMeterRegistry();
        Rdma rdma = Rdma.builder().meterRegistry(meters).build();
        if (arguments[0].equals("serve")) {
            System.out.println(LISTENING + listen(rdma, arguments[1]).address());
            System.in.readAllBytes();
            return;
        }
        Connection connection = await(Unhurried.client(rdma).connect(arguments[1]));
        verify(rdma, connection);
        long fallbacks = (long) meters.get("rdma.connections.fallbacks")
                .tag("transport", connection.transport().toString())
                .functionCounter()
                .count();
        System.out.println("verified over " + connection.transport() + ", fallbacks " + fallbacks);
    }

    public static Listener listen(Rdma rdma, String address) {
        return await(Unhurried.server(rdma)
                .handle(c -> Mono.using(() -> rdma.allocate(MEMORY), memory -> serve(c, memory), Region::close))
                .bind(address));
    }

    /** Echoes messages, and then says how each notified write looks from this side. */
    private static Mono<Void> serve(Connection c, Region memory) {
        Flux<Message> verdicts = c.notifications()
                .take(1)
                .map(seed -> ByteBuffer.wrap(pattern(seed, MEMORY)).equals(ByteBuffer.wrap(bytesOf(memory))))
                .map(same -> Message.of(same ? "same" : "different"));
        return c.expose("memory", memory, Access.values())
                .then(c.send(c.receive().take(LENGTHS.length).concatWith(verdicts)))
                .then(c.onDispose());
    }

    /** Runs the client's side, and closes the connection. */
    public static void verify(Rdma rdma, Connection connection) {
        Mono<Void> sent = connection.send(Flux.range(0, LENGTHS.length).map(i -> Message.of(pattern(i, LENGTHS[i]))));
        List<Message> echoes = await(
                        Mono.zip(connection.receive().take(LENGTHS.length).collectList(), sent.thenReturn(true)))
                .getT1();
        for (int i = 0; i < LENGTHS.length; i++) {
            assertSame(echoes.get(i).asByteArray(), pattern(i, LENGTHS[i]));
        }
        RemoteRegion remote = await(connection.remoteRegion("memory"));
        try (Region local = rdma.allocate(MEMORY)) {
            local.put(0, pattern(77, MEMORY));
            await(remote.writeWithImmediate(0, local, 77).then(remote.flush(Flush.VISIBLE)));
            assertThat(await(connection.receive().next()).asString()).isEqualTo("same");
            local.put(0, new byte[MEMORY]);
            await(remote.read(0, local));
            assertSame(bytesOf(local), pattern(77, MEMORY));
        }
        assertThat(await(remote.batch()
                        .atomicWrite(8, 5)
                        .fetchAndAdd(8, 2)
                        .compareAndSwap(8, 7, 1)
                        .execute()))
                .containsExactly(5L, 7L);
        await(connection.close());
    }

    private static Child start(List<String> prefix, String... arguments) {
        List<String> command = new ArrayList<>(prefix);
        command.addAll(Child.java(Exchange.class.getName()));
        command.addAll(List.of(arguments));
        return new Child(new ProcessBuilder(command));
    }

    /** A server process, and where it listens. */
    public record Server(Child process, String address, List<String> log) implements AutoCloseable {
        @Override
        public void close() {
            process.close();
        }
    }

    /** Starts a server under a command such as {@code env} or {@code nsenter}, or under none. */
    public static Server serve(List<String> prefix, String address) {
        Child process = start(prefix, "serve", address);
        List<String> log = new ArrayList<>();
        try {
            String line = process.nextLine();
            for (; !line.startsWith(LISTENING); line = process.nextLine()) {
                log.add(line);
            }
            return new Server(process, line.substring(LISTENING.length()), log);
        } catch (AssertionError e) {
            process.close();
            throw new AssertionError("The server did not start: " + log, e);
        }
    }

    /** Runs a client likewise, and returns all that it printed. */
    public static String call(List<String> prefix, String address) {
        return start(prefix, "call", address).outcome().text();
    }
}
