package io.reactorrdma.internal.reactive;

import io.reactorrdma.connection.MessageOutput;
import io.reactorrdma.internal.protocol.message.EncodedStream;
import io.reactorrdma.internal.protocol.message.MessageEncoder;
import io.reactorrdma.internal.protocol.message.OutboundMessageQueue;
import io.reactorrdma.internal.transport.ChannelContext;
import io.reactorrdma.internal.transport.Operation;
import java.util.function.BiConsumer;
import reactor.util.context.Context;

/** Sends what an encoder makes of a stream of values. */
final class SendEncodedOperation<T> extends SendStreamOperation<T> implements EncodedStream {
    private final MessageEncoder<T> encoder;
    private int lastRequest = 1;

    SendEncodedOperation(
            ChannelContext context,
            OutboundMessageQueue outbound,
            Context subscribers,
            BiConsumer<? super T, ? super MessageOutput> encoder) {
        super(context, outbound, subscribers);
        this.encoder = new MessageEncoder<>(outbound, encoder, this);
    }

    @Override
    int accept(T value) {
        return encoder.encode(value);
    }

    @Override
    boolean owns(Operation operation) {
        return encoder.owns(operation);
    }

    /** All that is requested may have to wait as bytes, so a few short messages do not vouch for many. */
    @Override
    int nextRequest(int allowed) {
        lastRequest = Math.max(1, Math.min(allowed, 2 * lastRequest));
        return lastRequest;
    }

    /** Another thread runs further ahead, since it takes long to wake. */
    @Override
    int mayWait(int count, int inHand) {
        if (!context().inEventLoop()) {
            return inHand;
        }
        return encoder.awaitRoom() ? 0 : super.mayWait(count, inHand);
    }
}
