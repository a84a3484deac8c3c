package io.reactorrdma.samples.log;

import io.reactorrdma.RdmaClient;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Message;
import io.reactorrdma.connection.RemoteRegion;
import io.reactorrdma.memory.Flush;
import io.reactorrdma.memory.Region;
import io.reactorrdma.samples.support.Failure;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.util.retry.Retry;

/** The leader's way to one follower. It runs at that follower's pace, whatever the others and the quorum do. */
final class Replica {
    private static final int BATCHES_IN_FLIGHT = 4;
    private static final int COMPARED_AT_ONCE = 1 << 20;
    private static final Retry FOR_EVER = Retry.fixedDelay(Long.MAX_VALUE, Duration.ofMillis(50));

    private final String address;
    private final Region log;
    private final Flux<Long> tails;
    private final Map<String, String> copies;
    private String lastTrouble = "";

    /**
     * @param tails emits the leader's durable tail at once, and then each new one
     * @param copies which address each follower's file was found at, shared by all replicas
     */
    Replica(String address, Region log, Flux<Long> tails, Map<String, String> copies) {
        this.copies = copies;
        this.address = address;
        this.log = log;
        this.tails = tails;
    }

    /** Emits each tail that the follower has made durable. It never ends: it connects again. */
    Flux<Long> run(RdmaClient client) {
        return client.connect(address)
                .flatMapMany(connection -> replicate(connection).doFinally(signal -> connection.dispose()))
                .doOnNext(tail -> lastTrouble = "")
                .doOnError(this::report)
                .retryWhen(FOR_EVER);
    }

    private Flux<Long> replicate(Connection connection) {
        Mono<Long> lost = connection.onDispose().then(Mono.error(() -> new Failure("The connection has ended.")));
        return connection
                .receive()
                .next()
                .doOnNext(this::claim)
                .then(connection.remoteRegion(Follower.REGION))
                .flatMapMany(remote ->
                        join(remote).flatMapMany(tail -> sendFrom(tail, remote).startWith(tail)))
                .mergeWith(lost);
    }

    /** One follower under two names must not count twice. */
    private void claim(Message identity) {
        String first = copies.computeIfAbsent(identity.asString(), key -> address);
        Failure.require(first.equals(address), "It is the same follower as " + first + ". Name it once.");
    }

    /** Emits the follower's tail. Its last leader may have written that and not flushed it, so that comes first. */
    private Mono<Long> join(RemoteRegion remote) {
        Failure.require(remote.length() >= log.length(), "Its log is smaller than ours. Give it a larger --size.");
        return remote.flush(0, LogFile.RECORDS, Flush.DURABLE)
                .then(remote.read(0, LogFile.RECORDS))
                .flatMap(header -> adopt(header, remote).thenReturn(header.getLong(LogFile.TAIL)));
    }

    private Mono<?> adopt(ByteBuffer header, RemoteRegion remote) {
        long id = header.getLong(LogFile.ID);
        Failure.require(id == 0 || id == log.getLong(LogFile.ID), "It holds another leader's log.");
        Failure.require(
                header.getLong(LogFile.TAIL) <= log.getLongAcquire(LogFile.TAIL),
                "It has more records than we do. Copy the longest follower's file over ours.");
        Mono<?> mark = remote.batch()
                .atomicWrite(LogFile.ID, log.getLong(LogFile.ID))
                .flush(LogFile.ID, Long.BYTES, Flush.DURABLE)
                .execute();
        return compare(remote, header.getLong(LogFile.TAIL)).then(mark);
    }

    /** If our file was restored from a shorter copy, we may have put other records where this follower has its own. */
    private Mono<Void> compare(RemoteRegion remote, long tail) {
        return Flux.range(0, (int) ((tail + COMPARED_AT_ONCE - 1) / COMPARED_AT_ONCE))
                .map(part -> (long) part * COMPARED_AT_ONCE)
                .concatMap(from -> remote.read(LogFile.RECORDS + from, (int) Math.min(COMPARED_AT_ONCE, tail - from))
                        .map(theirs -> theirs.equals(log.slice(LogFile.RECORDS + from, theirs.remaining())
                                .asByteBuffer())))
                .doOnNext(same -> Failure.require(same, "Its records differ from ours. Move its file aside."))
                .then();
    }

    /** Each batch takes all that has been appended since the last, so a follower that is behind gets long ones. */
    private Flux<Long> sendFrom(long start, RemoteRegion remote) {
        AtomicLong sent = new AtomicLong(start);
        return tails.onBackpressureLatest()
                .filter(tail -> tail > sent.get())
                .flatMapSequential(tail -> send(remote, sent.getAndSet(tail), tail), BATCHES_IN_FLIGHT, 1);
    }

    /** The tail moves only once the records that it covers are durable, so no crash can leave a torn one. */
    private Mono<Long> send(RemoteRegion remote, long from, long to) {
        long offset = LogFile.RECORDS + from;
        return remote.batch()
                .write(offset, log.slice(offset, to - from))
                .flush(offset, to - from, Flush.DURABLE)
                .atomicWrite(LogFile.TAIL, to)
                .flush(LogFile.TAIL, Long.BYTES, Flush.DURABLE)
                .execute()
                .thenReturn(to);
    }

    private void report(Throwable error) {
        String trouble = Failure.oneLine(error);
        if (!trouble.equals(lastTrouble)) {
            System.err.println("follower " + address + ": " + trouble);
        }
        lastTrouble = trouble;
    }
}
