package io.reactorrdma.samples.log;

import io.reactorrdma.Rdma;
import io.reactorrdma.RdmaClient;
import io.reactorrdma.endpoint.Address;
import io.reactorrdma.memory.Region;
import io.reactorrdma.samples.support.Failure;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import reactor.core.Disposable;
import reactor.core.Disposables;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.publisher.MonoSink;
import reactor.core.publisher.Sinks;

/**
 * Appends records, and acknowledges each once a quorum of followers has made it durable. A record goes to the leader's
 * own file first, so every follower holds a prefix of that, whoever crashes when.
 */
public final class Leader implements AutoCloseable {
    private static final int MAX_WAITING = 1 << 16;

    private record Waiter(long end, long index, MonoSink<Long> sink) {}

    private final Region log;
    private final int quorum;
    private final Sinks.Many<Long> appended = Sinks.many().replay().latest();
    private final Sinks.Many<Long> durable = Sinks.many().replay().latest();
    private final Disposable.Composite running = Disposables.composite();

    // Guarded by this.
    private final ArrayDeque<Waiter> waiting = new ArrayDeque<>();
    private final long[] confirmed;
    private long count;
    private long end;
    private @Nullable Throwable failure;

    public Leader(Rdma rdma, Path file, long size, List<String> followers, int quorum) throws IOException {
        Failure.require(
                quorum >= 1 && quorum <= followers.size(), "The quorum must be from 1 to the followers' number.");
        Failure.require(
                followers.stream().map(Address::parse).distinct().count() == followers.size(),
                "A follower is named twice.");
        this.quorum = quorum;
        confirmed = new long[followers.size()];
        log = LogFile.open(rdma, file, size);
        recover(file);
        durable.tryEmitNext(end);
        running.add(appended.asFlux()
                .onBackpressureLatest()
                .concatMap(this::persistUpTo, 0)
                .subscribe(durable::tryEmitNext, this::fail));
        Map<String, String> copies = new ConcurrentHashMap<>();
        for (int i = 0; i < followers.size(); i++) {
            int follower = i;
            running.add(new Replica(followers.get(i), log, durable.asFlux(), copies)
                    .run(RdmaClient.create(rdma))
                    .subscribe(tail -> confirm(follower, tail), this::fail));
        }
    }

    private void recover(Path file) {
        LogFile.Contents contents = LogFile.scan(log.asByteBuffer(), record -> {});
        if (contents.whole() != contents.tail()) {
            log.close();
            throw new Failure(
                    file + " is damaged after " + contents.count() + " records. Copy the longest follower's over it.");
        }
        count = contents.count();
        end = contents.tail();
        LogFile.name(log, LogFile.ID);
    }

    private Mono<Long> persistUpTo(long tail) {
        long from = log.getLong(LogFile.TAIL);
        return log.persist(LogFile.RECORDS + from, tail - from)
                .then(Mono.fromRunnable(() -> log.putLongRelease(LogFile.TAIL, tail)))
                .then(log.persist(LogFile.TAIL, Long.BYTES))
                .thenReturn(tail);
    }

    /** Emits the record's number, from 0, when it is acknowledged. Without a quorum it waits. */
    public Mono<Long> append(byte[] payload) {
        return Mono.create(sink -> enlist(payload, sink));
    }

    private synchronized void enlist(byte[] payload, MonoSink<Long> sink) {
        if (failure != null) {
            sink.error(failure);
            return;
        }
        long size = LogFile.sizeOf(payload.length);
        Failure.require(size <= log.length() - LogFile.RECORDS - end, "The log is full. Give all a larger --size.");
        Failure.require(waiting.size() < MAX_WAITING, "Too many records wait for a quorum.");
        LogFile.put(log, end, payload);
        end += size;
        waiting.add(new Waiter(end, count++, sink));
        appended.tryEmitNext(end);
    }

    private void confirm(int follower, long tail) {
        List<Waiter> done = new ArrayList<>();
        synchronized (this) {
            confirmed[follower] = tail;
            long[] sorted = Arrays.stream(confirmed).sorted().toArray();
            while (!waiting.isEmpty() && waiting.element().end <= sorted[sorted.length - quorum]) {
                done.add(waiting.remove());
            }
        }
        done.forEach(waiter -> waiter.sink.success(waiter.index));
    }

    private void fail(Throwable error) {
        List<Waiter> all;
        synchronized (this) {
            failure = error;
            all = List.copyOf(waiting);
            waiting.clear();
        }
        all.forEach(waiter -> waiter.sink.error(error));
    }

    /** Returns how many records the log has, acknowledged or not. */
    public synchronized long count() {
        return count;
    }

    /** Returns the bytes of records that a follower has said are durable. */
    public synchronized long confirmed(int follower) {
        return confirmed[follower];
    }

    /** Completes when every follower has every record. */
    public Mono<Void> caughtUp() {
        return Flux.interval(Duration.ZERO, Duration.ofMillis(5))
                .takeUntil(tick -> isCaughtUp())
                .then();
    }

    private synchronized boolean isCaughtUp() {
        return Arrays.stream(confirmed).allMatch(tail -> tail == end);
    }

    @Override
    public void close() {
        running.dispose();
        fail(new Failure("The leader has stopped."));
        log.close();
    }
}
