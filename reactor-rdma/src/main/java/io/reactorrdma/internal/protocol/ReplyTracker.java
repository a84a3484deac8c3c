package io.reactorrdma.internal.protocol;

import io.reactorrdma.internal.bootstrap.Settings;
import io.reactorrdma.internal.protocol.call.Responder;
import io.reactorrdma.internal.protocol.flow.CloseState;
import io.reactorrdma.internal.protocol.message.MessageAssembler;
import io.reactorrdma.internal.protocol.rma.NotificationFlow;
import io.reactorrdma.internal.transport.Inbound;

/**
 * Whoever may still reply to what the peer has sent: a server's handler, a responder, and the subscribers with
 * their operators.
 */
final class ReplyTracker {
    /** Not on a stream of bytes: a socket that is closed takes none. */
    private final boolean peerTakesReplies;

    private final CloseState state;
    private final HandlerTracker handler;
    private final Responder responder;
    private final MessageAssembler assembler;
    private final NotificationFlow notificationFlow;
    private final Inbound<?> messages;
    private final Inbound<?> notifications;

    ReplyTracker(
            Settings settings,
            CloseState state,
            HandlerTracker handler,
            Responder responder,
            MessageAssembler assembler,
            NotificationFlow notificationFlow,
            Inbound<?> messages,
            Inbound<?> notifications) {
        peerTakesReplies = !settings.isByteStream();
        this.state = state;
        this.handler = handler;
        this.responder = responder;
        this.assembler = assembler;
        this.notificationFlow = notificationFlow;
        this.messages = messages;
        this.notifications = notifications;
    }

    /** Returns whether a stream that we send is made of what we receive, and so ends only after the peer's does. */
    boolean feedsOutput() {
        return messages.feedsOutput() || notifications.feedsOutput();
    }

    /** Returns whether a reply may yet be subscribed. A stream that is fed by ours is subscribed already. */
    boolean mayReply(boolean peerWaitsForEnd) {
        return peerTakesReplies && (responder.isAtWork(!peerWaitsForEnd) || mayReplyToMessages(peerWaitsForEnd));
    }

    /** Takes no further requests. */
    void onWindingDown() {
        responder.refuse();
    }

    private boolean mayReplyToMessages(boolean peerWaitsForEnd) {
        boolean endWillCome = !peerWaitsForEnd || state.hasPeerEnded();
        boolean handlerWorks = handler.isAtWork() && (assembler.hasReceived() || notificationFlow.hasReceived());
        return state.takesMessages()
                && !feedsOutput()
                && ((handlerWorks && endWillCome)
                        || messages.isSubscriberAtWork(endWillCome)
                        || notifications.isSubscriberAtWork(endWillCome));
    }
}
