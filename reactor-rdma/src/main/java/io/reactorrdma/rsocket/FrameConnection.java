package io.reactorrdma.rsocket;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Message;
import io.reactorrdma.error.ConnectionClosedException;
import io.reactorrdma.error.LimitException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.annotation.CheckReturnValue;
import io.rsocket.DuplexConnection;
import io.rsocket.RSocketErrorException;
import io.rsocket.exceptions.CanceledException;
import io.rsocket.exceptions.RejectedException;
import io.rsocket.frame.CancelFrameCodec;
import io.rsocket.frame.ErrorFrameCodec;
import io.rsocket.frame.FrameType;
import io.rsocket.frame.RequestNFrameCodec;
import java.net.SocketAddress;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;
import reactor.util.Logger;
import reactor.util.Loggers;

/**
 * A connection as RSocket sees it: each frame is one message. It follows the streams, so that it can pace them and fail
 * them one by one. A session that resumes counts its frames, so there it adds none and drops none.
 */
final class FrameConnection implements DuplexConnection, IncomingFrames.Owner, OutgoingFrames.Owner {
    private static final Logger LOG = Loggers.getLogger(FrameConnection.class);

    /** With this much in the queue, streams get no more demand. */
    private static final int PACE_FROM = 4 << 20;

    /** With this much, a server takes no more requests. A client always reads, or both could wait for each other. */
    private static final int PAUSE_FROM = 8 << 20;

    private final Pacing pacing = new Pacing();
    private final OpenRequests requests = new OpenRequests();
    private final Sinks.Empty<Void> closed = Sinks.empty();
    private final AtomicBoolean pacingScheduled = new AtomicBoolean();
    private final long pauseFrom;
    private final Connection connection;
    private final ByteBufAllocator allocator;
    private final OutgoingFrames outgoing;
    private final IncomingFrames incoming;
    private final AtomicBoolean disposed = new AtomicBoolean();
    private volatile boolean resumable;
    private volatile @Nullable Throwable failure;

    FrameConnection(Connection connection, Framing framing, boolean serves) {
        pauseFrom = serves ? Math.min(PAUSE_FROM, framing.maxQueuedBytes()) : Long.MAX_VALUE;
        this.connection = connection;
        allocator = framing.allocator();
        outgoing = new OutgoingFrames(connection, framing.maxQueuedBytes(), this);
        incoming = new IncomingFrames(connection, allocator, this);
        connection.onDispose().subscribe(null, null, this::signalClosed);
    }

    @Override
    public void sendFrame(int streamId, ByteBuf frame) {
        FrameHeader header = FrameHeader.of(frame);
        Message message = toMessage(frame);
        resumable |= header.turnsOnResumption();
        if (header.asks()) {
            requests.onAsked(streamId);
        }
        if (header.type() == FrameType.REQUEST_CHANNEL) {
            pacing.open(streamId);
        }
        if (message.length() > connection.maxMessageSize()) {
            refuse(
                    header,
                    new LimitException("A frame of " + message.length() + " bytes is over the connection's limit of "
                            + connection.maxMessageSize()
                            + ". Raise maxMessageSize on both ends, or have RSocket fragment."));
        } else if (outgoing.send(message, streamId == 0 && header.type() != FrameType.ERROR)) {
            onSent(header, message.length());
        } else if ((header.type().isRequestType() || header.type() == FrameType.METADATA_PUSH) && !resumable) {
            refuse(
                    header,
                    new ConnectionClosedException(
                            "The connection to " + connection.remoteAddress()
                                    + " has ended, or is ending. Connect again.",
                            RdmaException.Outcome.NOT_PERFORMED,
                            failure));
        }
    }

    private static Message toMessage(ByteBuf frame) {
        try {
            return Message.wrap(ByteBufUtil.getBytes(frame));
        } finally {
            frame.release();
        }
    }

    private void onSent(FrameHeader header, int length) {
        boolean givesUp = header.type() == FrameType.CANCEL && requests.isOurs(header.streamId());
        if (header.completes() || header.type() == FrameType.ERROR || givesUp) {
            onOutputEnded(header.streamId());
        } else if (header.isNext()) {
            // At once, or a hot source would drop what the queue has room for.
            pass(
                    header.streamId(),
                    pacing.onSent(
                            header.streamId(), length, !header.hasMoreFragments(), outgoing.isBackedUp(PACE_FROM)));
            schedulePacing();
        }
        if (header.type() == FrameType.CANCEL || header.type() == FrameType.ERROR) {
            requests.onInputEnded(header.streamId());
        }
    }

    private void onOutputEnded(int streamId) {
        pacing.close(streamId);
        requests.onOutputEnded(streamId);
    }

    /** Fails the one stream of a frame that cannot be sent. */
    private void refuse(FrameHeader header, RdmaException why) {
        int id = header.streamId();
        if (header.type() == FrameType.METADATA_PUSH) {
            throw why;
        }
        if (id == 0 || resumable) {
            abort(why);
            return;
        }
        boolean first = header.type().isRequestType();

        // RSocket gives this to the caller. Of a channel it would release the payload twice, and of fragments never.
        if (header.type() == FrameType.REQUEST_FNF
                || (first && header.type() != FrameType.REQUEST_CHANNEL && !header.hasMoreFragments())) {
            requests.onInputEnded(id);
            throw why;
        }
        fail(id, why, !first);
    }

    /** Ends a stream at both ends, or just at ours if the peer does not know of it. */
    private void fail(int id, Throwable why, boolean known) {
        boolean ours = requests.isOurs(id);
        requests.onInputEnded(id);
        if (known) {
            outgoing.send(toMessage(errorFrame(id, why, true)), false);
        }
        onOutputEnded(id);
        onPoller(() -> incoming.inject(ours ? errorFrame(id, why, known) : CancelFrameCodec.encode(allocator, id)));
    }

    /** RSocket's REJECTED promises that nothing was done, and its CANCELED does not. */
    private ByteBuf errorFrame(int streamId, Throwable why, boolean mayHaveArrived) {
        String text = String.valueOf(why.getMessage());
        return ErrorFrameCodec.encode(
                allocator, streamId, mayHaveArrived ? new CanceledException(text) : new RejectedException(text));
    }

    @Override
    public boolean onFrame(ByteBuf frame) {
        FrameHeader header = FrameHeader.of(frame);
        int id = header.streamId();
        resumable |= header.turnsOnResumption();
        if (header.asks() && !requests.accept(id, header.type() == FrameType.REQUEST_RESPONSE) && !resumable) {
            sendFrame(
                    id,
                    ErrorFrameCodec.encode(
                            allocator,
                            id,
                            new RejectedException("The server is shutting down. Try another, or try again later.")));
            return false;
        }
        if (header.completes() || header.type() == FrameType.ERROR) {
            requests.onInputEnded(id);
        }
        if (header.type() == FrameType.CANCEL || header.type() == FrameType.ERROR) {
            onOutputEnded(id);
        }
        boolean grants = header.type().hasInitialRequestN() || header.type() == FrameType.REQUEST_N;
        return resumable || !grants || pace(header, frame);
    }

    /** Lowers the demand in a frame, and returns whether any is left. */
    private boolean pace(FrameHeader header, ByteBuf frame) {
        int index = FrameHeader.demandIndex(frame);
        if (frame.writerIndex() - index < Integer.BYTES) {
            return true;
        }
        if (header.asks()) {
            pacing.open(header.streamId());
        }
        int count = pacing.onDemand(
                header.streamId(), frame.getInt(index), !header.asks() && outgoing.isBackedUp(PACE_FROM));
        frame.setInt(index, count);
        schedulePacing();
        return header.asks() || count != 0;
    }

    private void schedulePacing() {
        if (!outgoing.isBackedUp(PACE_FROM) && pacing.dueCount() > 0 && !pacingScheduled.getAndSet(true)) {
            onPoller(this::passDemand);
        }
    }

    /** One round, so that an endless stream leaves the poller time for the rest. */
    private void passDemand() {
        pacingScheduled.set(false);
        for (int left = pacing.dueCount(); left > 0 && !outgoing.isBackedUp(PACE_FROM); left--) {
            Pacing.Grant grant = pacing.next();
            if (grant != null) {
                pass(grant.streamId(), grant.count());
            }
        }
    }

    private void pass(int streamId, int count) {
        if (count > 0) {
            incoming.inject(RequestNFrameCodec.encode(allocator, streamId, count));
        }
    }

    private void onPoller(Runnable task) {
        try {
            connection.scheduler().schedule(task);
        } catch (RejectedExecutionException e) {
            connection.dispose();
        }
    }

    @Override
    public boolean isFull() {
        return pauseFrom != Long.MAX_VALUE && outgoing.isBackedUp(pauseFrom);
    }

    @Override
    public void onDrained() {
        incoming.resume();
        schedulePacing();
    }

    @Override
    public void onDropped(Message frame) {
        FrameHeader header = FrameHeader.of(Unpooled.wrappedBuffer(frame.asByteBuffer()));
        if (header.asks()) {
            requests.onNeverSent(header.streamId());
        }
    }

    @Override
    public void onOverflow(LimitException why) {
        abort(why);
    }

    private void abort(RdmaException why) {
        LOG.warn("Disconnecting from {}: {}", connection.remoteAddress(), why.getMessage());
        failure = why;
        outgoing.drop();
        connection.dispose();
        // At once, so that a stream which is not paced, and would never leave the poller, is cancelled.
        if (resumable) {
            signalClosed();
        }
    }

    /** RSocket would fail what is under way with no word of why, so each request first gets an error of its own. */
    @Override
    public void onEnd(@Nullable Throwable error) {
        if (error != null && !resumable) {
            Throwable why = Objects.requireNonNullElse(failure, error);
            failure = why;
            outgoing.drop();
            requests.takeOurs().forEach((id, mayHaveArrived) -> incoming.inject(errorFrame(id, why, mayHaveArrived)));
        }
        dispose();
    }

    private void signalClosed() {
        Throwable why = failure;
        if (why == null || resumable) {
            closed.tryEmitEmpty();
        } else {
            closed.tryEmitError(why);
        }
    }

    @Override
    public void sendErrorAndClose(RSocketErrorException error) {
        outgoing.send(toMessage(ErrorFrameCodec.encode(allocator, 0, error)), false);
        dispose();
    }

    @Override
    @CheckReturnValue
    public Flux<ByteBuf> receive() {
        return incoming;
    }

    @Override
    public ByteBufAllocator alloc() {
        return allocator;
    }

    @Override
    public SocketAddress remoteAddress() {
        return new Peer(connection.remoteAddress().toString());
    }

    @Override
    @CheckReturnValue
    public Mono<Void> onClose() {
        return closed.asMono();
    }

    /**
     * Rejects new requests, and ends our frames once the others are answered. Streams and channels are failed
     * after {@code patience}. The peer then sends what it has, and
     * closes.
     */
    Mono<Void> drain(Duration patience) {
        Mono<Void> impatient = Mono.delay(patience, connection.scheduler())
                .doOnNext(tick -> endStreams())
                .then(Mono.never());
        return requests.finish()
                .or(impatient)
                .or(connection.onDispose())
                .then(Mono.defer(() -> {
                    outgoing.finish();
                    return connection.shutdownOutput();
                }))
                .onErrorComplete();
    }

    private void endStreams() {
        for (int id : requests.theirStreams()) {
            if (resumable) {
                requests.onOutputEnded(id);
            } else {
                fail(
                        id,
                        new CanceledException(
                                "The server is shutting down, and cannot wait for the end of this stream."),
                        true);
            }
        }
    }

    /** Closes gracefully, so that the frames sent so far arrive. */
    @Override
    public void dispose() {
        if (!disposed.getAndSet(true)) {
            incoming.discard();
            outgoing.finish();
            connection.close().onErrorComplete().subscribe();
        }
    }

    @Override
    public boolean isDisposed() {
        return disposed.get() || connection.isDisposed();
    }

    @Override
    public String toString() {
        return connection.toString();
    }

    private static final class Peer extends SocketAddress {
        private static final long serialVersionUID = 1;

        private final String address;

        Peer(String address) {
            this.address = address;
        }

        @Override
        public String toString() {
            return address;
        }
    }
}
