package io.reactorrdma.internal.protocol.message;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.connection.Message;
import io.reactorrdma.internal.memory.ArrayAccess;
import io.reactorrdma.internal.memory.RegionSlice;
import io.reactorrdma.internal.protocol.codec.ControlQueue;
import io.reactorrdma.internal.protocol.codec.Frames;
import io.reactorrdma.internal.protocol.codec.MessageBytes;
import io.reactorrdma.internal.protocol.codec.MessageHeader;
import io.reactorrdma.internal.protocol.flow.SendWindow;
import io.reactorrdma.internal.transport.FileWindow;
import io.reactorrdma.internal.transport.MessageChannel;
import io.reactorrdma.internal.transport.Operation;
import io.reactorrdma.internal.transport.StallCounter;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** Turns messages into frames, as far as the send window and the channel allow. Event loop only. */
final class MessageWriter {
    /** What a method that writes part of a message returns for not now. */
    static final int BLOCKED = -1;

    /** The least that is worth a fragment in a packet that holds other frames. */
    private static final int MIN_FRAGMENT = 256;

    /** A message up to this long goes in one piece where it can. */
    private static final int LONGEST_PIECE = Frames.WRITE_RING_UNIT / 2;

    /** Of a longer one, so that the peer takes one part while we write the next. */
    private static final int PART = 256 << 10;

    /** What a packet needs besides a message. */
    private static final int HEADERS = 64;

    private final MessageChannel channel;
    private final ControlQueue control;
    private final SendWindow window;
    private final OutboundWriteRing ring;
    private final StallCounter stall;
    private final FileWindow file;
    final int longestWhole;

    /** Whether the message that is under way has begun in the peer's write ring. */
    private boolean isInRing;

    private int copiedCount;

    MessageWriter(
            MessageChannel channel,
            ControlQueue control,
            SendWindow window,
            OutboundWriteRing ring,
            StallCounter stall,
            FileWindow file,
            int maxMessageSize) {
        this.file = file;
        this.channel = channel;
        this.control = control;
        this.window = window;
        this.ring = ring;
        this.stall = stall;
        longestWhole = Math.min(Math.min(maxMessageSize, LONGEST_PIECE), channel.longestPacket() - Frames.HEADER);
    }

    /**
     * Finds room for a MESSAGE frame, and returns how long its body may be: {@code length} or more, else -1. The body
     * starts {@link Frames#HEADER} bytes after what the packet holds, and {@link #endWhole} claims it.
     */
    int roomForWhole(int length) {
        int allowed = Math.min(longestWhole, window.available() - Frames.MESSAGE_COST);
        int room = length <= allowed ? channel.room(Frames.HEADER + length) - Frames.HEADER : -1;
        return room >= length ? Math.min(room, allowed) : -1;
    }

    /** Like {@link #roomForWhole}, for as much of {@code length} as can go now; 0 for none. */
    int roomForPart(int length) {
        int allowed = Math.min(nextPart(length, true, 0), longestWhole);
        return allowed <= 0 ? 0 : Math.max(0, Math.min(allowed, channel.room(Frames.HEADER + allowed) - Frames.HEADER));
    }

    /** Returns the index of the body. */
    int endWhole(int length) {
        window.take(length + Frames.MESSAGE_COST);
        return Frames.claim(channel, Frames.MESSAGE, length);
    }

    /** Returns whether a message of this length could begin now, and else has the peer asked for the room. */
    boolean couldBegin(int length) {
        return stall.unless(window.allowsStart(length)) && channel.room(Frames.HEADER + length) > 0;
    }

    /**
     * Writes a message with no immediate and no tag as one frame, if it fits. {@code slice} is the message's, pinned.
     */
    boolean writeWhole(Message message, @Nullable RegionSlice slice) {
        int length = message.length();
        if (message.immediate().isPresent() || message.tag().isPresent() || roomForWhole(length) < 0) {
            return false;
        }
        copy(message, slice, 0, endWhole(length), length);
        return true;
    }

    /** Copies as many of {@code total} whole MESSAGE frames as fit in one packet, and returns where those end. */
    int copyWhole(byte[] frames, int from, int to, int total) {
        int room = roomForWhole(Frames.length(ArrayAccess.getInt(frames, from))) + Frames.HEADER;
        int count = total;
        int end = to;
        if (end - from > room || costOf(end - from, count) > window.available()) {
            end = from;
            for (count = 0; end < to; count++) {
                int next = end + Frames.HEADER + Frames.length(ArrayAccess.getInt(frames, end));
                if (next - from > room || costOf(next - from, count + 1) > window.available()) {
                    break;
                }
                end = next;
            }
        }
        copiedCount = count;
        if (end > from) {
            channel.bytes().put(channel.claim(end - from), frames, from, end - from);
            window.take(costOf(end - from, count));
        }
        return end;
    }

    private static int costOf(int frameBytes, int count) {
        return frameBytes + count * (Frames.MESSAGE_COST - Frames.HEADER);
    }

    /** Returns how many frames the last {@link #copyWhole} took. */
    int copiedCount() {
        return copiedCount;
    }

    /** Writes the next fragment of the plain message at {@code index}, and returns how many more bytes have gone. */
    int writeNext(ByteBuffer bytes, int index, int length, boolean first, int sent) {
        int wanted = nextPart(length, first, sent);
        int part = wanted == BLOCKED ? BLOCKED : beginFragment(first, length, null, wanted, false);
        if (part != BLOCKED) {
            channel.bytes().put(channel.claim(part), bytes, index + sent, part);
        }
        return part;
    }

    /** Returns how much of a message the window lets go next. */
    private int nextPart(int length, boolean first, int sent) {
        if (!stall.unless(first ? window.allowsStart(length) : window.allows(1))) {
            return BLOCKED;
        }
        int allowed = Math.min(length - sent, window.available() - (first ? Frames.MESSAGE_COST : 0));
        return length <= LONGEST_PIECE ? allowed : Math.min(allowed, PART);
    }

    /** Writes the next frame of a message of which {@code sent} bytes have gone, and returns how many more have. */
    int writeNext(Operation send, Message message, @Nullable RegionSlice slice, int sent) {
        int length = message.length();
        boolean first = !send.isStarted();
        int wanted = nextPart(length, first, sent);
        if (wanted == BLOCKED) {
            return BLOCKED;
        }
        if (slice != null && slice.isOfReadOnlyFile()) {
            return file.covers(send, slice, sent)
                    ? writeFragment(send, message, slice, false, sent, Math.min(wanted, FileWindow.REACH))
                    : BLOCKED;
        }
        boolean gathers = false;
        boolean suitsRing = false;
        if (slice != null) {
            slice.checkCopy(sent, Math.min(wanted, channel.longestPacket()), false);
            gathers = length > channel.longestCopied() && channel.canGather(slice.memory());
            suitsRing = length >= channel.longestPacket() - HEADERS && ring.canWrite(slice.memory());
        }
        if (first && !gathers && writeWhole(message, slice)) {
            send.markStarted();
            return length;
        }
        boolean isWorthAWrite = (isInRing && !first) || wanted >= MessageChannel.MAX_PACKET - HEADERS;
        boolean toRing = suitsRing && isWorthAWrite && !ring.isMissing();
        int part = toRing
                ? writeToRing(send, message, requireNonNull(slice), sent, wanted)
                : writeFragment(send, message, slice, gathers, sent, wanted);
        if (first && part != BLOCKED) {
            isInRing = toRing;
            // Also if the window has yet to grow.
            if (suitsRing && window.limit() >= MessageChannel.MAX_PACKET - HEADERS && ring.shouldAskFor(length)) {
                control.addLong(Frames.WRITE_RING_WANTED, length);
            }
        }
        return part;
    }

    private int writeFragment(
            Operation send, Message message, @Nullable RegionSlice slice, boolean gathers, int sent, int wanted) {
        if (gathers && !channel.prepareToGather(requireNonNull(slice).memory(), wanted)) {
            return BLOCKED;
        }
        int part = beginFragment(!send.isStarted(), message.length(), message, wanted, gathers);
        if (part == BLOCKED) {
            return BLOCKED;
        }
        send.markStarted();
        if (gathers) {
            channel.publishWith(send, requireNonNull(slice), sent, part, part < wanted);
        } else {
            copy(message, slice, sent, channel.claim(part), part);
        }
        return part;
    }

    /** Writes the headers of a fragment, and returns how many bytes are to follow them. */
    private int beginFragment(boolean first, int length, @Nullable Message message, int wanted, boolean gathers) {
        int header = first ? Frames.START_HEADER : 0;
        int room = channel.room(Frames.HEADER + header + (gathers ? Math.min(wanted, MIN_FRAGMENT) : wanted));
        if (room == 0) {
            return BLOCKED;
        }
        int part = Math.min(wanted, (gathers ? channel.roomToGather() : room) - Frames.HEADER - header);
        int index = channel.claim(Frames.HEADER + header);
        channel.bytes().putInt(index, Frames.header(first ? Frames.MESSAGE_START : Frames.MESSAGE_MORE, header + part));
        if (first) {
            MessageHeader.put(channel.bytes(), index + Frames.HEADER, length, message, 0);
        }
        window.take(part + (first ? Frames.MESSAGE_COST : 0));
        return part;
    }

    private int writeToRing(Operation send, Message message, RegionSlice slice, int sent, int part) {
        boolean first = !send.isStarted();
        int header = first ? Frames.START_HEADER : 0;
        long position = ring.positionFor(slice.memory(), part, first ? message.length() : part);
        if (position < 0 || channel.room(Frames.HEADER + header + Frames.RING_REFERENCE) == 0) {
            return BLOCKED;
        }
        int index = Frames.claim(
                channel, first ? Frames.WRITTEN_START : Frames.WRITTEN_MORE, header + Frames.RING_REFERENCE);
        channel.bytes().putLong(index + header, position).putInt(index + header + Long.BYTES, part);
        if (first) {
            MessageHeader.put(channel.bytes(), index, message.length(), message, 0);
        }
        window.take(part + (first ? Frames.MESSAGE_COST : 0));
        ring.write(send, position, slice, sent, part);
        channel.publish();
        return part;
    }

    /** A pinned slice can be read even after it is closed. */
    private void copy(Message message, @Nullable RegionSlice slice, int offset, int index, int length) {
        if (slice == null) {
            channel.bytes().put(index, MessageBytes.of(message), offset, length);
        } else if (slice.isOfReadOnlyFile()) {
            file.copyTo(offset, channel.bytes(), index, length);
        } else {
            slice.memory().copyTo(slice.start() + offset, channel.bytes(), index, length);
        }
    }
}
