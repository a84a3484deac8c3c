package io.reactorrdma.rsocket;

import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Message;
import io.reactorrdma.error.LimitException;
import io.reactorrdma.error.RdmaException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;
import reactor.core.publisher.SynchronousSink;

/**
 * Sends frames in order, from any thread. RSocket cannot be told to wait, so those that the connection has no room for
 * wait here. They are always part of a stream that the connection has, so that a graceful close waits for them.
 */
final class OutgoingFrames {
    /** What a waiting frame takes of the heap besides its bytes. */
    private static final int OVERHEAD = 64;

    /** The connection is given no more than this, so that a keepalive is never far behind. */
    private static final int MAX_PENDING = 1 << 20;

    private static final Duration LOOK_AGAIN = Duration.ofMillis(1);

    /** How long a peer may take nothing, besides a second for each MiB of the frame under way. */
    private static final Duration PATIENCE = Duration.ofSeconds(10);

    private static final long HEAP = Runtime.getRuntime().maxMemory();
    private static final AtomicLong ALL_QUEUED = new AtomicLong();

    /** What it tells, on any thread. */
    interface Owner {
        /** A frame has left the queue. */
        void onDrained();

        /** A frame will never reach the peer. */
        void onDropped(Message frame);

        /** The connection must be aborted. */
        void onOverflow(LimitException why);
    }

    private final Connection connection;
    private final long limit;
    private final Owner owner;

    // Written under this lock, which nobody holds while waiting.
    private final ArrayDeque<Message> urgent = new ArrayDeque<>();
    private final ArrayDeque<Message> queue = new ArrayDeque<>();
    private volatile long queuedBytes;
    private volatile boolean closed;
    private long taken;

    /**
     * The end of the last stream, until the transport has taken all of that. Frames must go through the queue so long.
     */
    private volatile Sinks.@Nullable Empty<Void> lastStream;

    /** Whether a stream is subscribed that has not yet found the queue empty. */
    private boolean draining;

    private boolean watching;

    OutgoingFrames(Connection connection, long limit, Owner owner) {
        this.connection = connection;
        this.limit = limit;
        this.owner = owner;
    }

    /** Returns whether so many bytes wait; or any, while the queues of all connections are long. */
    boolean isBackedUp(long bytes) {
        return queuedBytes >= bytes || (queuedBytes > 0 && ALL_QUEUED.get() > HEAP / 8);
    }

    /** Returns false if it is closed. An urgent frame goes ahead of those that wait. */
    boolean send(Message frame, boolean isUrgent) {
        if (closed) {
            return false;
        }
        if (lastStream == null && connection.trySend(frame)) {
            return true;
        }
        boolean queued = enqueue(frame, isUrgent);
        if (queuedBytes > HEAP / 32 && ALL_QUEUED.get() > Math.max(limit, HEAP / 2)) {
            overflow("with those for other peers they fill half of the heap. Limit their concurrency, or raise -Xmx.");
        }
        return queued;
    }

    private synchronized boolean enqueue(Message frame, boolean isUrgent) {
        if (closed || connection.isDisposed()) {
            return false;
        }
        (isUrgent ? urgent : queue).add(frame);
        setQueued(queuedBytes + frame.length() + OVERHEAD);
        if (!draining) {
            drain();
        }
        return !closed;
    }

    private void setQueued(long bytes) {
        ALL_QUEUED.addAndGet(bytes - queuedBytes);
        queuedBytes = bytes;
        if (bytes > limit && !watching) {
            watch();
        }
    }

    private void watch() {
        watching = true;
        long before = taken;
        Mono.delay(PATIENCE.plusSeconds(connection.pendingBytes() >> 20), connection.scheduler())
                .takeUntilOther(connection.onDispose())
                .onErrorComplete()
                .subscribe(tick -> {
                    if (isStuckSince(before)) {
                        overflow("the peer has stopped reading. If it was only slow, raise maxQueuedBytes.");
                    }
                });
    }

    private synchronized boolean isStuckSince(long before) {
        watching = false;
        boolean stuck = queuedBytes > limit && taken == before;
        if (!stuck) {
            setQueued(queuedBytes);
        }
        return stuck;
    }

    private void overflow(String reason) {
        LimitException why = new LimitException(
                queuedBytes + " bytes of frames wait to be sent to " + connection.remoteAddress() + ", and " + reason,
                RdmaException.Outcome.UNKNOWN);
        drop();
        owner.onOverflow(why);
    }

    private void drain() {
        Mono<Void> turn = lastStream == null ? Mono.empty() : lastStream.asMono();
        Sinks.Empty<Void> end = Sinks.empty();
        lastStream = end;
        draining = true;
        Flux<Message> frames = Flux.generate(this::next)
                .repeatWhen(pauses ->
                        pauses.takeWhile(count -> goesOn()).delayElements(LOOK_AGAIN, connection.scheduler()));
        connection.send(turn.thenMany(frames)).subscribe(null, error -> drop(), () -> onTaken(end));
    }

    private void next(SynchronousSink<Message> sink) {
        Message frame = connection.pendingBytes() < MAX_PENDING ? poll() : null;
        if (frame == null) {
            sink.complete();
        } else {
            sink.next(frame);
            owner.onDrained();
        }
    }

    private synchronized @Nullable Message poll() {
        Message frame = urgent.isEmpty() ? queue.poll() : urgent.poll();
        if (frame != null) {
            setQueued(queuedBytes - frame.length() - OVERHEAD);
            taken++;
        }
        return frame;
    }

    private synchronized boolean goesOn() {
        draining = queuedBytes > 0;
        return draining;
    }

    private void onTaken(Sinks.Empty<Void> end) {
        synchronized (this) {
            if (lastStream == end) {
                lastStream = null;
            }
        }
        end.tryEmitEmpty();
    }

    /** Takes no more frames, and gives up those that wait. */
    void drop() {
        List<Message> dropped;
        synchronized (this) {
            closed = true;
            dropped = List.copyOf(queue);
            queue.clear();
            urgent.clear();
            setQueued(0);
        }
        dropped.forEach(owner::onDropped);
        owner.onDrained();
    }

    /** Takes no more frames. */
    synchronized void finish() {
        closed = true;
    }
}
