package io.reactorrdma.internal.protocol.message;

import io.reactorrdma.connection.Message;
import io.reactorrdma.internal.memory.RegionSlice;
import io.reactorrdma.internal.protocol.codec.ControlQueue;
import io.reactorrdma.internal.protocol.codec.Frames;
import io.reactorrdma.internal.protocol.flow.SendWindow;
import io.reactorrdma.internal.transport.MessageChannel;
import io.reactorrdma.internal.transport.Operation;
import io.reactorrdma.internal.transport.StallCounter;
import org.jspecify.annotations.Nullable;

/** Turns messages into frames, as far as the send window and the channel allow. Event loop only. */
final class MessageWriter {
    /** What {@link #writeNext} returns for not now. */
    static final int BLOCKED = -1;

    /** The least that is worth a fragment in a packet that holds other frames. */
    private static final int MIN_FRAGMENT = 256;

    private final MessageChannel channel;
    private final ControlQueue control;
    private final SendWindow window;
    private final OutboundWriteRing ring;
    private final StallCounter stall;
    private final int longestWhole;

    MessageWriter(
            MessageChannel channel,
            ControlQueue control,
            SendWindow window,
            OutboundWriteRing ring,
            StallCounter stall,
            int maxMessageSize) {
        this.channel = channel;
        this.control = control;
        this.window = window;
        this.ring = ring;
        this.stall = stall;
        longestWhole = Math.min(maxMessageSize, MessageChannel.MAX_PACKET - Frames.HEADER);
    }

    /**
     * Writes a message with no immediate and no tag as one frame, if it fits. {@code slice} is the message's, pinned.
     */
    boolean writeWhole(Message message, @Nullable RegionSlice slice) {
        int length = message.length();
        int size = Frames.HEADER + length;
        if (message.immediate().isPresent()
                || message.tag().isPresent()
                || length > longestWhole
                || window.available() < length + Frames.MESSAGE_COST
                || channel.room(size) < size) {
            return false;
        }
        copy(message, slice, 0, Frames.claim(channel, Frames.MESSAGE, length), length);
        window.take(length + Frames.MESSAGE_COST);
        return true;
    }

    /** Writes the next frame of a message of which {@code sent} bytes have gone, and returns how many more have. */
    int writeNext(Operation send, Message message, @Nullable RegionSlice slice, int sent) {
        int length = message.length();
        RegionSlice gathered =
                slice != null && length > channel.longestCopied() && channel.canGather(slice.memory()) ? slice : null;
        if (slice != null) {
            slice.checkCopy(sent, MessageChannel.MAX_PACKET, false);
        }
        if ((gathered != null && !channel.register(gathered.memory()))
                || !stall.unless(send.isStarted() ? window.allows(1) : window.allowsStart(length))) {
            return BLOCKED;
        }
        if (!send.isStarted() && gathered == null && writeWhole(message, slice)) {
            send.markStarted();
            return length;
        }
        int wanted = Math.min(length - sent, window.available() - (send.isStarted() ? 0 : Frames.MESSAGE_COST));
        return gathered != null && wanted >= OutboundWriteRing.FROM && ring.isPossible()
                ? writeToRing(send, message, gathered, sent, OutboundWriteRing.partOf(length, wanted))
                : writeFragment(send, message, slice, gathered, sent, wanted);
    }

    private int writeFragment(
            Operation send,
            Message message,
            @Nullable RegionSlice slice,
            @Nullable RegionSlice gathered,
            int sent,
            int wanted) {
        boolean first = !send.isStarted();
        int header = first ? Frames.START_HEADER : 0;
        int room = channel.room(Frames.HEADER + header + Math.min(wanted, MIN_FRAGMENT));
        if (room == 0) {
            return BLOCKED;
        }
        int part = Math.min(wanted, (gathered == null ? room : channel.roomToGather()) - Frames.HEADER - header);
        int index = channel.claim(Frames.HEADER + header + (gathered == null ? part : 0));
        channel.bytes().putInt(index, Frames.header(first ? Frames.MESSAGE_START : Frames.MESSAGE_MORE, header + part));
        if (first) {
            describe(message, index + Frames.HEADER);
            send.markStarted();
            // Also if the window has yet to grow.
            if (gathered != null
                    && Math.min(message.length(), window.limit()) >= OutboundWriteRing.FROM
                    && ring.isMissing()) {
                control.add(Frames.WRITE_RING_WANTED, 0);
            }
        }
        window.take(part + (first ? Frames.MESSAGE_COST : 0));
        if (gathered == null) {
            copy(message, slice, sent, index + Frames.HEADER + header, part);
        } else {
            channel.publishWith(send, gathered, sent, part, part < wanted);
        }
        return part;
    }

    private int writeToRing(Operation send, Message message, RegionSlice slice, int sent, int part) {
        boolean first = !send.isStarted();
        int header = first ? Frames.START_HEADER : 0;
        long position = ring.positionFor(part);
        if (position < 0 || channel.room(Frames.HEADER + header + Frames.RING_REFERENCE) == 0) {
            return BLOCKED;
        }
        int index = Frames.claim(
                channel, first ? Frames.WRITTEN_START : Frames.WRITTEN_MORE, header + Frames.RING_REFERENCE);
        channel.bytes().putLong(index + header, position).putInt(index + header + Long.BYTES, part);
        if (first) {
            describe(message, index);
        }
        window.take(part + (first ? Frames.MESSAGE_COST : 0));
        ring.write(send, position, slice, sent, part);
        channel.publish();
        return part;
    }

    private void describe(Message message, int index) {
        int flags = (message.immediate().isPresent() ? Frames.HAS_IMMEDIATE : 0)
                | (message.tag().isPresent() ? Frames.HAS_TAG : 0);
        channel.bytes()
                .putInt(index, message.length())
                .putInt(index + Frames.START_FLAGS, flags)
                .putInt(index + Frames.START_IMMEDIATE, message.immediate().orElse(0))
                .putLong(index + Frames.START_TAG, message.tag().orElse(0));
    }

    /** A pinned slice can be read even after it is closed. */
    private void copy(Message message, @Nullable RegionSlice slice, int offset, int index, int length) {
        if (slice == null) {
            channel.bytes().put(index, MessageBytes.of(message), offset, length);
        } else {
            slice.memory().copyTo(slice.start() + offset, channel.bytes(), index, length);
        }
    }
}
