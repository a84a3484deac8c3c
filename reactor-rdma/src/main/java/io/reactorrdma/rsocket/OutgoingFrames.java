package io.reactorrdma.rsocket;

import io.netty.buffer.ByteBuf;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Message;
import java.util.ArrayDeque;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;
import reactor.core.publisher.SynchronousSink;
import reactor.util.Logger;
import reactor.util.Loggers;

/**
 * Sends frames in order, from any thread. RSocket cannot be told to wait, so those that the connection has no room for
 * wait here, up to a limit.
 */
final class OutgoingFrames {
    private static final Logger LOG = Loggers.getLogger(OutgoingFrames.class);

    /** What a waiting frame takes of the heap besides its bytes. */
    private static final int OVERHEAD = 64;

    private final Connection connection;
    private final long limit;
    private final Sinks.Empty<Void> aborted = Sinks.empty();

    // Written under this lock, which nobody holds while waiting.
    private final ArrayDeque<Message> queue = new ArrayDeque<>();
    private long queuedBytes;
    private volatile boolean closed;

    /** Whether frames must go through the queue: until the transport has taken all that did. */
    private volatile boolean behind;

    /** Whether a stream is subscribed that has not yet found the queue empty. */
    private boolean draining;

    OutgoingFrames(Connection connection, long limit) {
        this.connection = connection;
        this.limit = limit;
    }

    /** Releases the frame, whatever becomes of it. */
    void send(ByteBuf frame) {
        byte[] bytes;
        try {
            bytes = new byte[frame.readableBytes()];
            frame.getBytes(frame.readerIndex(), bytes);
        } finally {
            frame.release();
        }
        Message message = Message.wrap(bytes);
        if (bytes.length > connection.maxMessageSize()) {
            abort("a frame of " + bytes.length + " bytes is over its limit of " + connection.maxMessageSize()
                    + ". Raise maxMessageSize on both ends, or have RSocket fragment.");
        } else if (!closed && (behind || !connection.trySend(message)) && !enqueue(message)) {
            abort("more than " + limit + " bytes of frames wait to be sent. Request less at a time, with limitRate,"
                    + " or raise maxQueuedBytes.");
        }
    }

    private synchronized boolean enqueue(Message message) {
        if (closed) {
            return true;
        }
        queuedBytes += message.length() + OVERHEAD;
        if (queuedBytes > limit) {
            drop();
            return false;
        }
        queue.add(message);
        if (!behind) {
            behind = true;
            drain();
        }
        return true;
    }

    private void drain() {
        draining = true;
        connection.send(Flux.generate(this::next)).subscribe(null, this::onRefused, this::onTaken);
    }

    private void next(SynchronousSink<Message> sink) {
        Message message = poll();
        if (message == null) {
            sink.complete();
        } else {
            sink.next(message);
        }
    }

    private synchronized @Nullable Message poll() {
        Message message = queue.poll();
        if (message == null) {
            draining = false;
        } else {
            queuedBytes -= message.length() + OVERHEAD;
        }
        return message;
    }

    private synchronized void onTaken() {
        if (draining) {
            return;
        }
        if (queue.isEmpty()) {
            behind = false;
        } else {
            drain();
        }
    }

    private void onRefused(Throwable error) {
        LOG.debug("Frames for {} were not sent: {}", connection, error.toString());
        drop();
        close();
    }

    private synchronized void drop() {
        closed = true;
        queue.clear();
    }

    private void abort(String why) {
        drop();
        LOG.warn("Disconnecting from {}: {}", connection.remoteAddress(), why);
        connection.dispose();
        aborted.tryEmitEmpty();
    }

    /** Completes on the thread that aborts, so that a stream which would never leave the poller can be cancelled. */
    Mono<Void> onAbort() {
        return aborted.asMono();
    }

    /** Takes no more frames, and subscribes those that it has, so that a graceful close waits for them. */
    synchronized void finish() {
        closed = true;
        if (!draining && !queue.isEmpty()) {
            drain();
        }
    }

    /** Closes the connection behind the frames that it has. */
    void close() {
        finish();
        connection.close().onErrorComplete().subscribe();
    }
}
