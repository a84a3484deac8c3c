package io.reactorrdma.internal.protocol.call;

import static io.reactorrdma.internal.transport.Violations.require;

import io.reactorrdma.internal.memory.MemoryBudget;
import io.reactorrdma.internal.protocol.codec.ControlQueue;
import io.reactorrdma.internal.protocol.codec.Frames;
import io.reactorrdma.internal.protocol.flow.CloseState;
import io.reactorrdma.internal.protocol.message.OutboundMessageQueue;
import io.reactorrdma.internal.transport.Channel;
import java.nio.ByteBuffer;

/** Joins the parts that make and answer requests on one connection. Event loop only. */
public final class CallHandler {
    private final BodyWriter writer;
    private final BodyGate gate;
    private final Caller caller;
    private final Responder responder;

    public CallHandler(
            Channel transport,
            CloseState closeState,
            ControlQueue control,
            OutboundMessageQueue outbound,
            MemoryBudget budget,
            MemoryBudget.Account account) {
        writer = new BodyWriter(transport, control, outbound);
        gate = new BodyGate(transport.context(), control, budget, account);
        caller = new Caller(transport, closeState, control, outbound, writer, gate);
        responder = new Responder(
                transport,
                closeState,
                control,
                outbound,
                writer,
                gate,
                new Backlog(transport.context(), writer, budget, account));
    }

    public Caller caller() {
        return caller;
    }

    public Responder responder() {
        return responder;
    }

    /** Takes a frame of any type that no other part has. */
    public void onFrame(int type, ByteBuffer bytes, int index, int length) {
        switch (type) {
            case Frames.CALL_START -> responder.onStart(bytes, index, length);
            case Frames.CALL_MORE -> responder.onMore(bytes, index, length);
            case Frames.CALL_GO -> caller.onGo(Frames.number(bytes, index, length));
            case Frames.REPLY_START -> caller.onStart(bytes, index, length);
            case Frames.REPLY_MORE -> caller.onMore(bytes, index, length);
            case Frames.REPLY_GO -> responder.onGo(Frames.number(bytes, index, length));
            case Frames.CALL_CANCEL -> responder.onCancel(Frames.number(bytes, index, length));
            case Frames.CALL_RETURNED ->
                caller.onReturned(
                        Frames.number(bytes, index, length), length > Long.BYTES && bytes.get(index + Long.BYTES) != 0);
            case Frames.CALL_LIMIT -> caller.onLimit(Frames.number(bytes, index, length));
            case Frames.CALL_CONTEXT -> responder.onContext(bytes, index, length);
            default -> require(false, "it sent a frame of type " + type);
        }
    }

    /** Returns whether all our requests have ended. */
    public boolean isIdle() {
        return caller.isIdle();
    }

    /** Writes ahead of the messages, if those left no room last time. */
    public void progressIfStarved() {
        if (writer.isStarved()) {
            writer.progress();
        }
    }

    public void progress() {
        caller.progress();
        writer.progress();
        responder.progress();
        gate.progress();
    }

    /** Once all operations have ended. */
    public void onClosed() {
        responder.onClosed();
        gate.progress();
    }
}
