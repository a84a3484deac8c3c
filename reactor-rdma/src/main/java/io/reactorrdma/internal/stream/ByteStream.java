package io.reactorrdma.internal.stream;

import io.reactorrdma.connection.Message;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.internal.bootstrap.Settings;
import io.reactorrdma.internal.protocol.message.ByteStreamWriter;
import io.reactorrdma.internal.reactive.DefaultConnection;
import io.reactorrdma.internal.transport.MessageChannel;
import io.reactorrdma.internal.transport.queuepair.PollerContext;
import io.reactorrdma.memory.Slice;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.SocketException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.SelectionKey;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.BaseSubscriber;
import reactor.core.publisher.Mono;

/**
 * A connection that behaves as a socket which does not block. Its listener reads a message where it has arrived; what
 * that leaves is copied, and then the peer's window stays shut until the copy is read. Its poller only, unless a method
 * says otherwise.
 */
public final class ByteStream {
    /** Like a socket's buffer. A reply to a peer that has closed must not fail its channel while input is unread. */
    private static final int MOST_DROPPED = 64 << 10;

    private final DefaultConnection connection;
    private final PollerContext pollerContext;
    private final ByteStreamWriter writer;
    private final InetSocketAddress local;
    private final InetSocketAddress remote;

    private Listener listener = Listener.NONE;
    /** The message that is arriving, during the listener's call. */
    private @Nullable Slice lent;

    private int lentPosition;
    /** What is unread of an earlier message. While there is one, nothing is received. */
    private @Nullable ByteBuffer kept;

    private boolean hasInputEnded;
    private @Nullable Throwable failure;
    private long dropped;
    private boolean takesLastBytes;
    private volatile boolean isInputShutdown;
    private volatile boolean isOutputShutdown;

    /** What is told that {@link #readyOps} may have changed. */
    public interface Listener {
        Listener NONE = new Listener() {};

        /** Bytes have come, which it saves a copy to read during this call. */
        default void onBytes() {}

        /** It must not use the stream during this call. */
        default void onChange() {}
    }

    /** What every such connection has. As with TCP, a peer may pause for long, and a close lingers for a minute. */
    static Settings settings() {
        return new Settings()
                .forByteStreams()
                .heartbeatTimeout(Duration.ofHours(2))
                .closeTimeout(Duration.ofMinutes(1));
    }

    ByteStream(
            DefaultConnection connection,
            PollerContext pollerContext,
            InetSocketAddress local,
            InetSocketAddress remote) {
        this.connection = connection;
        this.pollerContext = pollerContext;
        this.local = local;
        this.remote = remote;
        writer = connection.byteStreamWriter(() -> listener.onChange());
        receive();
    }

    public void setListener(Listener next) {
        listener = next;
    }

    private void receive() {
        connection.receive(this::lend).subscribe(new BaseSubscriber<>() {
            @Override
            protected void hookOnNext(Boolean wasRead) {
                if (!wasRead) {
                    cancel();
                }
            }

            @Override
            protected void hookOnError(Throwable error) {
                failure = error;
                hookOnComplete();
            }

            @Override
            protected void hookOnComplete() {
                hasInputEnded = true;
                listener.onChange();
            }
        });
    }

    /** Returns whether nothing is left of the message. */
    private boolean lend(Slice message) {
        lent = isInputShutdown || message.length() == 0 ? null : message;
        lentPosition = 0;
        try {
            for (int before = -1; lent != null && lentPosition > before; ) {
                before = lentPosition;
                listener.onBytes();
            }
            if (lent != null) {
                kept = message.slice(lentPosition, message.length() - lentPosition)
                        .copyToByteBuffer(ByteOrder.BIG_ENDIAN);
            }
        } finally {
            lent = null;
        }
        return kept == null;
    }

    /** Returns bits of {@link SelectionKey}. */
    public int readyOps() {
        boolean isReadable = lent != null || kept != null || hasInputEnded || isInputShutdown;
        return (isReadable ? SelectionKey.OP_READ : 0) | (writer.isWritable() ? SelectionKey.OP_WRITE : 0);
    }

    /** Returns how many bytes it has read, or -1 at the end. */
    int read(ByteBuffer target) throws IOException {
        if (lent != null) {
            return readLent(lent, target);
        }
        if (kept != null) {
            return readKept(kept, target);
        }
        if (failure != null && !isInputShutdown) {
            // Netty and those above it know a reset by these words.
            SocketException reset = new SocketException("Connection reset");
            reset.initCause(failure);
            failure = null;
            throw reset;
        }
        return hasInputEnded || isInputShutdown ? -1 : 0;
    }

    private int readLent(Slice message, ByteBuffer target) {
        int length = (int) Math.min(target.remaining(), message.length() - lentPosition);
        int limit = target.limit();
        message.get(lentPosition, target.limit(target.position() + length));
        target.limit(limit);
        lentPosition += length;
        lent = lentPosition < message.length() ? message : null;
        return length;
    }

    private int readKept(ByteBuffer rest, ByteBuffer target) {
        int length = Math.min(target.remaining(), rest.remaining());
        target.put(rest.slice(rest.position(), length));
        if (!rest.position(rest.position() + length).hasRemaining()) {
            resume();
        }
        return length;
    }

    private void resume() {
        kept = null;
        receive();
    }

    /** Returns how many bytes it has taken. */
    long write(ByteBuffer[] sources, int first, int count) throws IOException {
        long total = 0;
        for (int i = first; i < first + count; i++) {
            total += sources[i].remaining();
        }
        if (writer.isOpen()) {
            return takesLastBytes ? queue(sources[first]) : writer.write(sources, first, total);
        }
        if (hasInputEnded || dropped + total > MOST_DROPPED) {
            throw new IOException("Broken pipe", failure);
        }
        for (int i = first; i < first + count; i++) {
            sources[i].position(sources[i].limit());
        }
        dropped += total;
        return total;
    }

    /**
     * From here on a write is copied whether or not the peer has room, up to about a window in all. Call it before the
     * output ends: a kernel would have had those bytes in its buffer already.
     */
    public void takeLastBytes() {
        takesLastBytes = true;
    }

    private int queue(ByteBuffer source) {
        int length = Math.min(source.remaining(), MessageChannel.MAX_PACKET);
        if (!connection.trySend(Message.of(source.slice(source.position(), length)))) {
            return 0;
        }
        source.position(source.position() + length);
        return length;
    }

    /** Drops what is unread, and all that comes later. */
    void shutdownInput() {
        isInputShutdown = true;
        lent = null;
        if (kept != null) {
            resume();
        }
        listener.onChange();
    }

    /** A failure shows in the next read. */
    void shutdownOutput() {
        isOutputShutdown = true;
        connection.shutdownOutput().onErrorComplete().subscribe();
    }

    /** The peer gets what was written, and then the end. Any thread. */
    void close() {
        pollerContext.poller().executeInOrder(this::shutdownInput);
        connection.close().onErrorComplete().subscribe();
    }

    /** The peer gets a reset. Any thread. */
    public void abort() {
        connection.dispose();
    }

    /** Completes when nothing that was written is under way any more. Any thread, as are the methods below. */
    public Mono<Void> onEnd() {
        return connection.onDispose();
    }

    public PollerContext pollerContext() {
        return pollerContext;
    }

    public Transport transport() {
        return connection.transport();
    }

    InetSocketAddress localAddress() {
        return local;
    }

    InetSocketAddress remoteAddress() {
        return remote;
    }

    boolean isInputShutdown() {
        return isInputShutdown;
    }

    boolean isOutputShutdown() {
        return isOutputShutdown;
    }
}
