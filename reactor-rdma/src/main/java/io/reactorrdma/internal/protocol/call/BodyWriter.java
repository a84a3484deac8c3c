package io.reactorrdma.internal.protocol.call;

import static io.reactorrdma.internal.transport.Violations.require;
import static java.util.Objects.requireNonNull;

import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.protocol.codec.CallFrames;
import io.reactorrdma.internal.protocol.codec.ControlQueue;
import io.reactorrdma.internal.protocol.codec.Frames;
import io.reactorrdma.internal.protocol.codec.MessageHeader;
import io.reactorrdma.internal.protocol.message.OutboundMessageQueue;
import io.reactorrdma.internal.transport.Channel;
import io.reactorrdma.internal.transport.ChannelContext;
import io.reactorrdma.internal.transport.MessageChannel;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.List;
import java.util.stream.Stream;

/**
 * Turns requests and replies into frames. Bodies of like length wait in one lane, and the lanes take turns, so
 * that a long body holds up no short one and few are half sent at a time. Event loop only.
 */
final class BodyWriter {
    private static final int[] LONGEST_IN_LANE = {16 << 10, 256 << 10, 4 << 20, Integer.MAX_VALUE};
    /** The bytes of one turn, and of one frame. With their headers they fit a packet. */
    private static final int TURN = MessageChannel.MAX_PACKET - 64;
    /** After this much, the loop looks at what has come. */
    private static final int ROUND = 4 * TURN;

    private final ChannelContext context;
    private final MessageChannel channel;
    private final ControlQueue control;
    private final OutboundMessageQueue outbound;

    private List<ArrayDeque<OutboundBody>> lanes = List.of();
    private int queued;
    private int turn;
    /** The request whose trace context the peer was sent last. */
    private long tracedId;

    private long totalWritten;

    private boolean isOutOfRoom;
    private boolean isStarved;
    private boolean willGoOn;

    BodyWriter(Channel transport, ControlQueue control, OutboundMessageQueue outbound) {
        context = transport.context();
        channel = transport.messages();
        this.control = control;
        this.outbound = outbound;
    }

    /** Sends a body from its start. */
    void add(OutboundBody body, OutboundBody.Sender sender) {
        body.sender = sender;
        body.mark = outbound.mark();
        body.isBegun = false;
        body.sent = 0;
        enqueue(body, body.isOffered ? 0 : laneOf(body));
    }

    /** The peer has room for a body that was offered. */
    void onGo(OutboundBody body) {
        require(
                body.isOffered && body.isBegun && body.lane < 0 && body.sent == 0,
                "it asked for what we had not offered");
        enqueue(body, laneOf(body));
    }

    private static int laneOf(OutboundBody body) {
        int lane = body.mayWaitForDisk() ? 1 : 0;
        while (body.message.length() > LONGEST_IN_LANE[lane]) {
            lane++;
        }
        return lane;
    }

    private void enqueue(OutboundBody body, int lane) {
        if (lanes.isEmpty()) {
            lanes = Stream.generate(ArrayDeque<OutboundBody>::new)
                    .limit(LONGEST_IN_LANE.length)
                    .toList();
        }
        lanes.get(lane).add(body);
        body.lane = lane;
        queued++;
    }

    /** Sends no more of a body, whether or not it waits. */
    void remove(OutboundBody body) {
        if (body.lane >= 0) {
            lanes.get(body.lane).remove(body);
            body.lane = -1;
            queued--;
        }
    }

    /** Returns a count that grows with all that it writes. */
    long written() {
        return totalWritten;
    }

    /** Returns whether others had taken all the room when it last tried. */
    boolean isStarved() {
        return isStarved;
    }

    void progress() {
        int total = 0;
        isOutOfRoom = false;
        for (int idle = 0; queued > 0 && idle < lanes.size() && !isOutOfRoom && context.isUsable(); ) {
            if (total >= ROUND) {
                goOnLater();
                break;
            }
            int written = takeTurn(lanes.get(turn));
            total += written;
            idle = written > 0 ? 0 : idle + 1;
            if (queued > 0 && (written > 0 || !isOutOfRoom)) {
                turn = (turn + 1) % lanes.size();
            }
        }
        isStarved = isOutOfRoom && total == 0;
        totalWritten += total;
    }

    private void goOnLater() {
        if (!willGoOn) {
            willGoOn = true;
            context.execute(() -> willGoOn = false);
        }
    }

    private int takeTurn(ArrayDeque<OutboundBody> lane) {
        int total = 0;
        for (int written = 1; written > 0 && total < TURN && !lane.isEmpty(); total += written) {
            written = writeNext(lane.element());
        }
        return total;
    }

    /** Returns the length of the frame that it wrote, or 0 for not now. */
    private int writeNext(OutboundBody body) {
        boolean offers = body.isOffered && !body.isBegun;
        int wanted = offers ? 0 : Math.min(body.message.length() - body.sent, TURN);
        try {
            if (wanted > 0 && !body.isReady(context, wanted)) {
                return 0;
            }
        } catch (RdmaException e) {
            remove(body);
            requireNonNull(body.sender).onUnreadable(e);
            return 1;
        }
        int written = mayWrite(body) ? writeFrame(body, wanted) : 0;
        boolean isWhole = body.sent == body.message.length();
        if (written > 0 && (offers || isWhole)) {
            remove(body);
            if (isWhole) {
                requireNonNull(body.sender).onWritten();
            }
        }
        return written;
    }

    private boolean mayWrite(OutboundBody body) {
        if (body.traceContext != null && !body.isBegun && tracedId != body.id && control.drain()) {
            tracedId = body.id;
            int index = control.add(Frames.CALL_CONTEXT, Long.BYTES + body.traceContext.length);
            control.bytes().putLong(index, body.id).put(index + Long.BYTES, body.traceContext);
        }
        isOutOfRoom = !control.drain();
        return !isOutOfRoom && outbound.mayWrite(body.mark);
    }

    private int writeFrame(OutboundBody body, int wanted) {
        int header = body.isBegun ? Long.BYTES : CallFrames.HEADER;
        int room = channel.room(Frames.HEADER + header + wanted);
        isOutOfRoom = room == 0;
        if (isOutOfRoom) {
            return 0;
        }
        int part = Math.min(wanted, room - Frames.HEADER - header);
        int index = Frames.claim(channel, typeOf(body), header + part);
        ByteBuffer packet = channel.bytes().putLong(index, body.id);
        if (!body.isBegun) {
            int flags = body.flags | (body.isOffered ? CallFrames.OFFERED : 0);
            MessageHeader.put(packet, index + Long.BYTES, body.message.length(), body.message, flags);
            body.isBegun = true;
        }
        if (part > 0) {
            body.copyNext(packet, index + header, part);
        }
        return header + part;
    }

    private static int typeOf(OutboundBody body) {
        if (body.isReply) {
            return body.isBegun ? Frames.REPLY_MORE : Frames.REPLY_START;
        }
        return body.isBegun ? Frames.CALL_MORE : Frames.CALL_START;
    }
}
