package io.reactorrdma.samples.basics;

import io.reactorrdma.Listener;
import io.reactorrdma.Rdma;
import io.reactorrdma.RdmaClient;
import io.reactorrdma.RdmaServer;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Grant;
import io.reactorrdma.connection.Message;
import io.reactorrdma.error.AccessException;
import io.reactorrdma.memory.Access;
import io.reactorrdma.memory.Region;
import io.reactorrdma.memory.Slice;
import io.reactorrdma.memory.SlicePool;
import io.reactorrdma.samples.support.Failure;
import io.reactorrdma.samples.support.InputFiles;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/**
 * Bulk data by one-sided reads. The server lends the client one chunk at a time, out of a small pool, and takes each
 * back when the client is done with it. Messages carry only the length, the digest, descriptors and "done".
 */
@Command(name = "blob", description = "Fetches a file chunk by chunk, through grants that are revoked at once.")
public final class Blob extends BothEnds {
    private static final int CHUNK = 1 << 20;

    /** A client that keeps a chunk for longer is disconnected, so that it cannot starve the pool. */
    private static final Duration LEASE = Duration.ofSeconds(30);

    @Parameters(arity = "0..1", paramLabel = "FILE", description = "What to fetch. Default: the JDK's class library.")
    Path file = InputFiles.byDefault();

    @Override
    void run(Rdma serverSide, Rdma clientSide) {
        BlobFile blob = BlobFile.of(file);
        try (SlicePool pool = serverSide.pool(4L * CHUNK);
                Region buffer = clientSide.allocate(CHUNK)) {
            Listener server = RdmaServer.create(serverSide)
                    .handle(connection -> serve(connection, pool, blob))
                    .bindNow(address);

            Connection connection = RdmaClient.create(clientSide).connectNow(server.address());
            List<byte[]> descriptors = fetch(connection, buffer);
            long refused = Flux.fromIterable(descriptors)
                    .filterWhen(descriptor -> isRefused(connection, descriptor))
                    .count()
                    .blockOptional()
                    .orElseThrow();
            connection.close().block();

            System.out.println("grants: " + descriptors.size() + " used, " + refused + " refused when tried again");
            Failure.require(refused == descriptors.size(), "A grant has outlived its chunk.");
        }
    }

    private static Mono<Void> serve(Connection connection, SlicePool pool, BlobFile blob) {
        Flux<Void> chunks = Flux.range(0, Math.toIntExact((blob.length() + CHUNK - 1) / CHUNK))
                .map(index -> (long) index * CHUNK)
                .concatMap(offset -> pool.withSlice(
                        Math.min(CHUNK, blob.length() - offset),
                        chunk -> Mono.fromRunnable(() -> blob.read(offset, chunk))
                                .subscribeOn(Schedulers.boundedElastic()) // a poller must not wait for the disk
                                .then(lend(connection, chunk))));
        return connection
                .send(Flux.just(Long.toString(blob.length()), blob.sha256()).map(Message::of))
                .thenEmpty(chunks)
                .then(connection.shutdownOutput())
                .then(connection.onDispose());
    }

    /** If this fails or is cancelled, the pool revokes the grant. */
    private static Mono<Void> lend(Connection connection, Slice chunk) {
        return connection
                .expose(chunk, Access.READ)
                .delayUntil(grant -> connection.send(Message.of(grant.descriptor())))
                .delayUntil(grant -> connection.receive().next().timeout(LEASE))
                .flatMap(Grant::revoke);
    }

    /** Returns the descriptors that it has used. */
    private static List<byte[]> fetch(Connection connection, Slice buffer) {
        long length = Long.parseLong(nextText(connection));
        String expected = nextText(connection);
        System.out.println("fetching " + length + " bytes over " + connection.transport());

        MessageDigest digest = InputFiles.sha256();
        List<byte[]> descriptors = new ArrayList<>();
        try (ProgressBar progress = new ProgressBar(length)) {
            connection
                    .receive()
                    .map(Message::asByteArray)
                    .doOnNext(descriptors::add)
                    .concatMap(descriptor -> read(connection, descriptor, buffer)
                            .publishOn(Schedulers.boundedElastic()) // hashing and drawing stay off the poller
                            .doOnNext(chunk -> {
                                digest.update(chunk.asByteBuffer());
                                progress.advance(chunk.length());
                            }))
                    .blockLast();
        }

        String actual = HexFormat.of().formatHex(digest.digest());
        Failure.require(actual.equals(expected), "The digest is " + actual + ", and should be " + expected + ".");
        System.out.println("sha256 " + actual + ", as the server has it");
        return descriptors;
    }

    /** Emits the part of the buffer that it has filled, having told the server that it is done with the grant. */
    private static Mono<Slice> read(Connection connection, byte[] descriptor, Slice buffer) {
        return connection.remoteRegion(descriptor).flatMap(remote -> {
            Slice chunk = buffer.slice(0, remote.length());
            return remote.read(0, chunk)
                    .then(connection.send(Message.of("done")))
                    .thenReturn(chunk);
        });
    }

    private static String nextText(Connection connection) {
        return connection.receive().next().blockOptional().orElseThrow().asString();
    }

    private static Mono<Boolean> isRefused(Connection connection, byte[] descriptor) {
        return connection
                .remoteRegion(descriptor)
                .flatMap(remote -> remote.read(0, 1))
                .thenReturn(false)
                .onErrorReturn(AccessException.class, true);
    }
}
