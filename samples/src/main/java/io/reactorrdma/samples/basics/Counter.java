package io.reactorrdma.samples.basics;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.reactorrdma.Listener;
import io.reactorrdma.Rdma;
import io.reactorrdma.RdmaClient;
import io.reactorrdma.RdmaServer;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.RemoteRegion;
import io.reactorrdma.memory.Access;
import io.reactorrdma.memory.Flush;
import io.reactorrdma.memory.Region;
import io.reactorrdma.samples.support.Failure;
import java.nio.ByteBuffer;
import java.time.Duration;
import picocli.CommandLine.Command;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Atomics on a server's memory. The server only exposes it; the clients do the rest. */
@Command(name = "counter", description = "Clients share a counter by fetch-and-add, and a lock by compare-and-swap.")
public final class Counter extends BothEnds {
    private static final int CLIENTS = 4;
    private static final int ROUNDS = 250;
    private static final int DEPOSIT = 10;
    private static final Duration BACK_OFF = Duration.ofMillis(1);

    // The offsets of three words. The lock holds FREE, or the number of the client that has it.
    private static final long COUNTER = 0;
    private static final long LOCK = 8;
    private static final long BALANCE = 16;
    private static final long FREE = 0;

    @Override
    void run(Rdma serverSide, Rdma clientSide) {
        try (Region words = serverSide.allocate(3 * Long.BYTES)) {
            Listener server = RdmaServer.create(serverSide)
                    .handle(connection -> connection
                            .expose("words", words, Access.READ, Access.WRITE, Access.ATOMIC)
                            .then(connection.onDispose()))
                    .bindNow(address);

            Mono<Connection> connect = RdmaClient.create(clientSide).connect(server.address());
            long tickets = Flux.range(1, CLIENTS)
                    .flatMap(client ->
                            Flux.usingWhen(connect, connection -> work(connection, client), Connection::close))
                    .distinct()
                    .count()
                    .blockOptional()
                    .orElseThrow();

            long counter = words.getLongAcquire(COUNTER);
            long balance = words.getLongAcquire(BALANCE);
            System.out.println(CLIENTS + " clients each took " + ROUNDS + " tickets, and as often added " + DEPOSIT
                    + " under the lock");
            System.out.println("counter " + counter + ", with " + tickets + " different tickets");
            System.out.println("balance " + balance);
            Failure.require(counter == CLIENTS * ROUNDS && tickets == counter, "A ticket was lost or given twice.");
            Failure.require(balance == CLIENTS * ROUNDS * DEPOSIT, "A deposit was lost.");
        }
    }

    /** Emits the client's tickets. A {@code Mono} is one operation for each subscription, so it can be repeated. */
    private static Flux<Long> work(Connection connection, int client) {
        return connection
                .remoteRegion("words")
                .flatMapMany(words -> words.fetchAndAdd(COUNTER, 1)
                        .delayUntil(ticket -> locked(words, client, deposit(words)))
                        .repeat(ROUNDS - 1));
    }

    /** Not atomic: without the lock, two clients read the same balance and one deposit is lost. */
    private static Mono<Void> deposit(RemoteRegion words) {
        return words.read(BALANCE, Long.BYTES)
                .map(old -> ByteBuffer.allocate(Long.BYTES).order(LITTLE_ENDIAN).putLong(0, old.getLong() + DEPOSIT))
                .flatMap(sum -> words.write(BALANCE, sum))
                .then(words.flush(BALANCE, Long.BYTES, Flush.VISIBLE)); // for the next holder, on another connection
    }

    /**
     * If a holder dies, or is cancelled just as it takes the lock, the lock stays taken and the others wait for ever. A
     * server that knows each client's number can free it after that connection's {@code onDispose()}, once it has
     * repaired what the holder left half done. A timeout alone is not safe: a holder that was only slow writes on.
     */
    private static Mono<Void> locked(RemoteRegion words, int client, Mono<Void> action) {
        Mono<Long> lock = words.compareAndSwap(LOCK, FREE, client)
                .filter(holder -> holder == FREE)
                .repeatWhenEmpty(refusals -> refusals.delayElements(BACK_OFF));
        return Mono.usingWhen(lock, held -> action, held -> words.compareAndSwap(LOCK, client, FREE));
    }
}
