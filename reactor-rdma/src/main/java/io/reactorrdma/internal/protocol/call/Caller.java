package io.reactorrdma.internal.protocol.call;

import static io.reactorrdma.internal.transport.Violations.require;
import static java.util.Objects.requireNonNull;

import io.reactorrdma.connection.Message;
import io.reactorrdma.error.ConnectionClosedException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.error.RequestFailedException;
import io.reactorrdma.internal.protocol.codec.CallFrames;
import io.reactorrdma.internal.protocol.codec.ControlQueue;
import io.reactorrdma.internal.protocol.codec.Frames;
import io.reactorrdma.internal.protocol.codec.MetadataCodec;
import io.reactorrdma.internal.protocol.flow.CloseState;
import io.reactorrdma.internal.protocol.message.OutboundMessageQueue;
import io.reactorrdma.internal.transport.Channel;
import io.reactorrdma.internal.transport.ChannelContext;
import io.reactorrdma.internal.transport.ChannelErrors;
import io.reactorrdma.internal.transport.Counters;
import io.reactorrdma.internal.transport.OperationQueue;
import io.reactorrdma.internal.transport.StallCounter;
import io.reactorrdma.internal.transport.UserOperation;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Our requests, from when they wait for the peer's limit until their replies have come. Event loop only. */
public final class Caller {
    private final ChannelContext context;
    private final Counters counters;
    private final CloseState closeState;
    private final ControlQueue control;
    private final OutboundMessageQueue outbound;
    private final BodyWriter writer;
    private final BodyGate gate;
    private final StallCounter stall;
    /** It is never drained: each ends itself. */
    private final OperationQueue requests;

    private final Set<Request> waiting = new LinkedHashSet<>(0);
    private final Map<Long, Request> inFlight = new HashMap<>(0);
    private volatile int limit;
    private long lastId;

    Caller(
            Channel transport,
            CloseState closeState,
            ControlQueue control,
            OutboundMessageQueue outbound,
            BodyWriter writer,
            BodyGate gate) {
        context = transport.context();
        counters = transport.counters();
        this.closeState = closeState;
        this.control = control;
        this.outbound = outbound;
        this.writer = writer;
        this.gate = gate;
        requests = transport.operations().newQueue();
        stall = new StallCounter(
                context, counters, Counters.Credit.REQUESTS, () -> !waiting.isEmpty(), this::warnOfStall);
    }

    private void warnOfStall() {
        StallCounter.warn(
                context,
                "A request",
                "take it. It has not subscribed to respond(), or is busy with as many as it allows.");
    }

    /** Any thread. */
    public UserOperation<Message> request(Message message, Map<String, String> traceContext) {
        return new Request(message, traceContext);
    }

    /** Returns whether the peer takes any now. Any thread. */
    public boolean isServed() {
        return limit > 0;
    }

    boolean isIdle() {
        return requests.isEmpty();
    }

    void onLimit(long value) {
        require(
                value >= CallFrames.NO_MORE && value <= CallFrames.MAX_LIMIT && limit != CallFrames.NO_MORE,
                "its limit on requests is out of range");
        limit = (int) value;
    }

    /** The peer has not performed a request. Whatever comes for one that is not in flight has crossed its cancel. */
    void onReturned(long id, boolean isToBeOffered) {
        Request request = inFlight.get(id);
        if (request != null) {
            require(request.reply == null, "it returned a request that it had answered");
            request.takeBack(isToBeOffered);
        }
    }

    void onGo(long id) {
        Request request = inFlight.get(id);
        if (request != null) {
            writer.onGo(request.body());
        }
    }

    /** A reply that cannot be finished is replaced by a failure. */
    void onStart(ByteBuffer frame, int index, int size) {
        InboundBody reply = new InboundBody(true, frame, index, size, outbound.maxMessageSize());
        Request request = inFlight.get(reply.id);
        if (request != null) {
            require(request.isStarted(), "it answered a request that it did not have");
            request.dropReply();
            request.reply = reply;
            gate.enter(reply);
            request.onPart(frame, index + CallFrames.HEADER, size - CallFrames.HEADER);
        }
    }

    void onMore(ByteBuffer frame, int index, int size) {
        Request request = inFlight.get(Frames.number(frame, index, size));
        if (request != null) {
            request.onPart(frame, index + Long.BYTES, size - Long.BYTES);
        }
    }

    void progress() {
        while (!waiting.isEmpty() && context.isUsable() && (limit == CallFrames.NO_MORE || hasCredit())) {
            Request next = waiting.iterator().next();
            waiting.remove(next);
            if (next.isCancelled()) {
                next.onCancel();
            } else if (limit == CallFrames.NO_MORE) {
                next.stop(refusal());
            } else {
                next.send();
            }
        }
    }

    private boolean hasCredit() {
        return stall.unless(inFlight.size() < limit);
    }

    private RdmaException refusal() {
        return new ConnectionClosedException(
                "The peer at " + context.peer() + " is closing, and takes no more requests. Connect again to go on.",
                RdmaException.Outcome.NOT_PERFORMED,
                null);
    }

    /** It has started once all of it has gone, since a responder does nothing with a part. */
    private final class Request extends UserOperation<Message> implements OutboundBody.Sender {
        private final Message message;
        private final Map<String, String> traceContext;
        private @Nullable OutboundBody body;
        private @Nullable InboundBody reply;
        private boolean isAdmitted;

        Request(Message message, Map<String, String> traceContext) {
            this.message = message;
            this.traceContext = traceContext;
        }

        OutboundBody body() {
            return requireNonNull(body);
        }

        @Override
        protected ChannelContext context() {
            return context;
        }

        @Override
        protected void prepare() {
            byte[] encoded = traceContext.isEmpty() ? null : MetadataCodec.encode(traceContext);
            body = OutboundBody.of(outbound, message);
            body.traceContext = encoded;
        }

        @Override
        protected void start() {
            closeState.checkTakesOperations();
            if (limit == CallFrames.NO_MORE) {
                throw refusal();
            }
            requests.admit(this);
            isAdmitted = true;
            if (waiting.isEmpty() && inFlight.size() < limit) {
                send();
            } else {
                waiting.add(this);
            }
        }

        void send() {
            body().id = ++lastId;
            inFlight.put(lastId, this);
            writer.add(body(), this);
        }

        void takeBack(boolean isToBeOffered) {
            land();
            body().isOffered |= isToBeOffered && message.length() > 0;
            reuse();
            waiting.add(this);
        }

        /** Returns whether the peer knows of it. */
        private boolean land() {
            writer.remove(body());
            return inFlight.remove(body().id) != null && body().isBegun;
        }

        @Override
        public void onWritten() {
            markStarted();
        }

        @Override
        public void onUnreadable(RdmaException why) {
            stop(why);
        }

        void onPart(ByteBuffer frame, int index, int count) {
            require(reply != null, "bytes belong to no reply");
            InboundBody arriving = requireNonNull(reply);
            if (!arriving.append(frame, index, count)) {
                return;
            }
            land();
            if (arriving.has(CallFrames.FAILED)) {
                stop(new RequestFailedException(
                        context.peer().toString(),
                        ChannelErrors.printable(arriving.take().asString())));
                return;
            }
            if (!arriving.has(CallFrames.EMPTY)) {
                setResult(arriving.take());
            }
            stop(null);
        }

        void dropReply() {
            if (reply != null) {
                gate.leave(reply);
                reply = null;
            }
        }

        @Override
        protected void onCancel() {
            counters.countCall(Counters.Side.CALLER, Counters.CallOutcome.CANCELLED);
            stop(CANCELLED);
        }

        @Override
        protected void release() {
            if (isAdmitted) {
                if (land() && context.isUsable()) {
                    control.addLong(Frames.CALL_CANCEL, body().id);
                }
                if (!waiting.isEmpty()) {
                    waiting.remove(this);
                }
                dropReply();
            }
            body().release();
        }

        @Override
        protected void onOutcome(@Nullable Throwable error) {
            counters.countCall(
                    Counters.Side.CALLER, error == null ? Counters.CallOutcome.SUCCESS : Counters.CallOutcome.ERROR);
        }
    }
}
