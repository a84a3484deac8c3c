package io.reactorrdma.samples.soak;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.Rdma;
import io.reactorrdma.RdmaClient;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Grant;
import io.reactorrdma.connection.Message;
import io.reactorrdma.connection.RemoteRegion;
import io.reactorrdma.error.ConnectFailedException;
import io.reactorrdma.error.ConnectionClosedException;
import io.reactorrdma.memory.Access;
import io.reactorrdma.memory.Flush;
import io.reactorrdma.memory.Region;
import io.reactorrdma.samples.support.Failure;
import java.util.Arrays;
import java.util.SplittableRandom;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicInteger;
import reactor.core.Exceptions;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** What both ends of a soak do: a caller sends numbered messages and uses every operation; a callee checks them. */
final class Traffic {
    private static final int MEMORY = 256 << 10;
    private static final int[] LENGTHS = {0, 8, 64, 64, 64, 500, 3000, 20_000, 64, 64, 64, 200_000};

    private Traffic() {}

    private static byte[] contentOf(long call, int number) {
        byte[] bytes = new byte[LENGTHS[number % LENGTHS.length]];
        new SplittableRandom(call + number).nextBytes(bytes);
        return bytes;
    }

    static long callOf(Connection connection) {
        return Long.parseLong(requireNonNull(connection.metadata().get("call")));
    }

    /** Emits how many messages it has sent, once its close has completed. */
    static Mono<Integer> call(Rdma rdma, String address, long call) {
        int count = ThreadLocalRandom.current().nextInt(1500);
        return RdmaClient.create(rdma)
                .metadata("call", Long.toString(call))
                .connect(address)
                .flatMap(c -> Mono.using(
                        () -> rdma.allocate(MEMORY),
                        local -> Mono.when(
                                        c.send(Flux.range(0, count).map(i -> Message.wrap(contentOf(call, i)))),
                                        c.remoteRegion("memory").flatMap(remote -> operate(remote, local, call)),
                                        c.expose(local, Access.READ).flatMap(Grant::revoke))
                                .then(c.close())
                                .doFinally(signal -> c.dispose()),
                        Region::close))
                .thenReturn(count);
    }

    private static Mono<Void> operate(RemoteRegion remote, Region local, long call) {
        return Flux.range(0, 48)
                .concatMap(i -> {
                    byte[] data = contentOf(call, i);
                    local.put(0, data);
                    return remote.writeWithImmediate(Long.BYTES, local.slice(0, data.length), i)
                            .then(remote.flush(Flush.VISIBLE))
                            .then(remote.read(Long.BYTES, data.length))
                            .zipWith(remote.fetchAndAdd(0, 1))
                            .doOnNext(seen -> require(
                                    Arrays.equals(seen.getT1().array(), data) && seen.getT2() == (long) i,
                                    "Call " + call + " read what it had not written"));
                })
                .then();
    }

    /** Emits how many messages it has got, however their stream ended. */
    static Mono<Integer> answer(Rdma rdma, Connection connection) {
        long call = callOf(connection);
        AtomicInteger count = new AtomicInteger();
        Flux<Message> checked = connection
                .receive()
                .doOnNext(message -> require(
                        Arrays.equals(message.asByteArray(), contentOf(call, count.getAndIncrement())),
                        "Call " + call + " has a wrong message"));
        return Mono.using(
                        () -> rdma.allocate(MEMORY),
                        memory -> Mono.whenDelayError(
                                connection.expose("memory", memory, Access.values()),
                                checked,
                                connection.notifications().onErrorComplete()),
                        Region::close)
                .onErrorComplete(
                        error -> Exceptions.unwrapMultiple(error).stream().allMatch(Traffic::isOfADeath))
                .then(Mono.fromSupplier(count::get));
    }

    /** Returns whether a killed peer explains the error. */
    static boolean isOfADeath(Throwable error) {
        return error instanceof ConnectionClosedException || error instanceof ConnectFailedException;
    }

    private static void require(boolean condition, String otherwise) {
        if (!condition) {
            throw new Failure(otherwise);
        }
    }
}
