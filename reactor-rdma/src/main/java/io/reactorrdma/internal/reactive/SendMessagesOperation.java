package io.reactorrdma.internal.reactive;

import io.reactorrdma.connection.Message;
import io.reactorrdma.internal.protocol.message.OutboundMessageQueue;
import io.reactorrdma.internal.protocol.message.SendOperation;
import io.reactorrdma.internal.transport.ChannelContext;
import io.reactorrdma.internal.transport.Operation;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Operators;
import reactor.util.context.Context;

/** Sends a stream of messages. With credit at hand one goes straight into the open packet; any other is queued. */
final class SendMessagesOperation extends SendStreamOperation<Message> {
    SendMessagesOperation(ChannelContext context, OutboundMessageQueue outbound, Context subscribers) {
        super(context, outbound, subscribers);
    }

    @Override
    int accept(Message emitted) {
        Message message = outbound.detach(emitted);
        if (mayGoNow() && outbound.tryWrite(message)) {
            onBegun();
        } else {
            Element element = new Element(emitted, message);
            element.prepare();
            onQueued();
            element.submitAdmitted();
        }
        return message.length();
    }

    @Override
    boolean owns(Operation operation) {
        return operation instanceof Element element && element.stream() == this;
    }

    /** A message that had to wait. */
    private final class Element extends SendOperation {
        private final Message emitted;

        Element(Message emitted, Message message) {
            super(SendMessagesOperation.this.outbound, message);
            this.emitted = emitted;
        }

        SendMessagesOperation stream() {
            return SendMessagesOperation.this;
        }

        @Override
        protected void release() {
            super.release();
            if (!isWhole()) {
                Operators.onDiscard(emitted, sourceContext);
            }
        }

        @Override
        protected void onStopped() {
            super.onStopped();
            setOver();
        }

        @Override
        public boolean isCancelled() {
            return isOver();
        }

        @Override
        protected boolean advance() {
            boolean done = super.advance();
            if (isStarted()) {
                onBegun();
            }
            return done;
        }

        @Override
        protected void onOutcome(@Nullable Throwable error) {
            super.onOutcome(error);
            if (error == null) {
                onTaken(1);
            } else {
                onLost(error);
            }
        }
    }
}
