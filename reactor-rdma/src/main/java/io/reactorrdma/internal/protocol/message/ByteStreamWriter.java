package io.reactorrdma.internal.protocol.message;

import io.reactorrdma.internal.protocol.codec.Frames;
import io.reactorrdma.internal.transport.MessageChannel;
import io.reactorrdma.internal.transport.Operation;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Writes bytes as a socket that does not block takes them: as many as the peer has room for, and it keeps none of the
 * rest. It must not write after anything else has sent on its connection. Event loop only.
 */
public final class ByteStreamWriter {
    /** So that the peer reads one part while we write the next. */
    private static final int LONGEST_PART = MessageChannel.MAX_PACKET;

    private final OutboundMessageQueue outbound;
    private final Runnable onWritable;
    private boolean isWaiting;

    /** {@code onWritable} runs in a round of progress. */
    public ByteStreamWriter(OutboundMessageQueue outbound, Runnable onWritable) {
        this.outbound = outbound;
        this.onWritable = onWritable;
        outbound.expectsStalls = true;
    }

    /** Returns whether neither end has closed, and the connection is not cut. */
    public boolean isOpen() {
        return outbound.closeState.takesMessages() && outbound.context.isUsable();
    }

    /** Returns false from a write that has left bytes over, until there is room or no longer a peer. */
    public boolean isWritable() {
        return !isWaiting;
    }

    /**
     * Sends up to {@code total} bytes of the buffers from {@code first} on, at once, and returns how many. It must be
     * open.
     */
    public long write(ByteBuffer[] sources, int first, long total) {
        long written = 0;
        try {
            int next = first;
            while (written < total && !isWaiting) {
                int wanted = (int) Math.min(total - written, LONGEST_PART);
                int length = roomFor(wanted);
                if (length > 0) {
                    next = writeMessage(sources, next, length);
                    written += length;
                } else {
                    isWaiting = true;
                    outbound.add(new AwaitWritable(wanted), true);
                }
            }
            outbound.channel.publishNow();
        } catch (Throwable e) {
            isWaiting = false;
            outbound.context.abortOn(e);
        }
        return written;
    }

    private int roomFor(int wanted) {
        return outbound.mayWrite(Long.MAX_VALUE) ? outbound.writer.roomForPart(wanted) : 0;
    }

    /** Returns the buffer to go on with. The frame is claimed last, since a copy from a mapped file can fail. */
    private int writeMessage(ByteBuffer[] sources, int first, int length) {
        ByteBuffer packet = outbound.channel.bytes();
        int body = outbound.channel.claim(0) + Frames.HEADER;
        int next = first;
        for (int done = 0; done < length; ) {
            ByteBuffer source = sources[next];
            int part = Math.min(source.remaining(), length - done);
            packet.put(body + done, source, source.position(), part);
            source.position(source.position() + part);
            done += part;
            next += source.hasRemaining() ? 0 : 1;
        }
        outbound.endInPlace(length);
        return next;
    }

    /** Stands in the queue for the bytes that wait, so that the peer is asked for room. */
    private final class AwaitWritable extends Operation {
        private final int wanted;

        AwaitWritable(int wanted) {
            this.wanted = wanted;
        }

        @Override
        protected boolean advance() {
            return !isOpen() || roomFor(wanted) > 0;
        }

        @Override
        protected void onEnd(@Nullable Throwable error) {
            isWaiting = false;
            onWritable.run();
        }
    }
}
