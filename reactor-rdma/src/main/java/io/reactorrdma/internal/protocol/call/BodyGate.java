package io.reactorrdma.internal.protocol.call;

import io.reactorrdma.internal.memory.MemoryBudget;
import io.reactorrdma.internal.protocol.codec.CallFrames;
import io.reactorrdma.internal.protocol.codec.ControlQueue;
import io.reactorrdma.internal.protocol.codec.Frames;
import io.reactorrdma.internal.protocol.flow.AssemblyBudget;
import io.reactorrdma.internal.transport.ChannelContext;
import java.util.ArrayDeque;

/**
 * Lets the bodies that the peer has offered come, in turn, as the memory budget has room for them. Event loop
 * only.
 */
final class BodyGate {
    private final ControlQueue control;
    private final AssemblyBudget room;
    private final ArrayDeque<InboundBody> waiting = new ArrayDeque<>(0);

    BodyGate(ChannelContext context, ControlQueue control, MemoryBudget budget, MemoryBudget.Account account) {
        this.control = control;
        room = new AssemblyBudget(context, budget, account, () -> {});
    }

    /** Takes any body that has begun. */
    void enter(InboundBody body) {
        if (body.has(CallFrames.OFFERED)) {
            waiting.add(body);
        }
    }

    /** A body has left our hands, or will never be whole. It may be called again. */
    void leave(InboundBody body) {
        if (body.isAdmitted) {
            body.isAdmitted = false;
            room.onGone(body.length);
        } else if (body.has(CallFrames.OFFERED)) {
            if (body.equals(waiting.peek())) {
                room.withdraw();
            }
            waiting.remove(body);
        }
    }

    void progress() {
        room.progress(0);
        while (!waiting.isEmpty() && room.admits(waiting.element().length)) {
            room.end();
            InboundBody body = waiting.remove();
            body.isAdmitted = true;
            control.addLong(body.isReply ? Frames.REPLY_GO : Frames.CALL_GO, body.id);
        }
    }
}
