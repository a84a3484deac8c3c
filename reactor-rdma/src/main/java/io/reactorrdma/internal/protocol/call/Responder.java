package io.reactorrdma.internal.protocol.call;

import static io.reactorrdma.internal.transport.Violations.require;
import static java.util.Objects.requireNonNull;

import io.reactorrdma.connection.Message;
import io.reactorrdma.error.InvalidStateException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.loop.SafeRunner;
import io.reactorrdma.internal.protocol.codec.CallFrames;
import io.reactorrdma.internal.protocol.codec.ControlQueue;
import io.reactorrdma.internal.protocol.codec.Frames;
import io.reactorrdma.internal.protocol.codec.MetadataCodec;
import io.reactorrdma.internal.protocol.flow.CloseState;
import io.reactorrdma.internal.protocol.message.OutboundMessageQueue;
import io.reactorrdma.internal.transport.Channel;
import io.reactorrdma.internal.transport.ChannelContext;
import io.reactorrdma.internal.transport.Counters;
import io.reactorrdma.internal.transport.OperationQueue;
import io.reactorrdma.internal.transport.UserOperation;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The peer's requests, from their first frame until their replies have gone. None waits here with its bytes:
 * the peer is told how many it may have in flight, and one that cannot be taken is returned to it. Event loop
 * only.
 */
public final class Responder {
    private static final int NOT_NOW = 0;
    private static final int OFFER_IT = 1;

    private final ChannelContext context;
    private final Counters counters;
    private final CloseState closeState;
    private final ControlQueue control;
    private final OutboundMessageQueue outbound;
    private final BodyWriter writer;
    private final BodyGate gate;
    private final Backlog backlog;
    private final OperationQueue subscriptions;
    private final Map<Long, Call> calls = new HashMap<>(0);
    /** Those of them that are offered, and wait for the backlog to have room. */
    private final ArrayDeque<Call> offered = new ArrayDeque<>(0);

    private @Nullable Responding responding;
    private int toldLimit;
    private boolean refuses;
    /** Since the control queue was last empty. */
    private int returned;

    private long tracedId;
    private Map<String, String> traceContext = Map.of();

    Responder(
            Channel transport,
            CloseState closeState,
            ControlQueue control,
            OutboundMessageQueue outbound,
            BodyWriter writer,
            BodyGate gate,
            Backlog backlog) {
        context = transport.context();
        counters = transport.counters();
        this.closeState = closeState;
        this.control = control;
        this.outbound = outbound;
        this.writer = writer;
        this.gate = gate;
        this.backlog = backlog;
        subscriptions = transport.operations().newQueue();
    }

    /** Any thread. */
    public UserOperation<Void> respond(IncomingCall.Handler handler, int concurrency) {
        return new Responding(handler, concurrency);
    }

    /** Has the peer take its further requests elsewhere. */
    public void refuse() {
        refuses = true;
    }

    /** Returns whether a handler is running; or, if the peer's requests will all have come before its end, may yet. */
    public boolean isAtWork(boolean awaitsAll) {
        return !calls.isEmpty() || (awaitsAll && responding != null && !closeState.hasPeerFinished());
    }

    void onContext(ByteBuffer frame, int index, int size) {
        tracedId = Frames.number(frame, index, size);
        traceContext = MetadataCodec.decode(frame, index + Long.BYTES, size - Long.BYTES);
    }

    void onStart(ByteBuffer frame, int index, int size) {
        InboundBody request = new InboundBody(false, frame, index, size, outbound.maxMessageSize());
        require(
                !calls.containsKey(request.id) && !closeState.hasPeerFinished(),
                "it made a request twice, or too late");
        if (calls.size() >= tellLimit()) {
            giveBack(request.id, NOT_NOW);
        } else if (!request.has(CallFrames.OFFERED) && !backlog.takesUnasked(request.length)) {
            giveBack(request.id, OFFER_IT);
        } else {
            Call call = new Call(request, request.id == tracedId ? traceContext : Map.of());
            calls.put(request.id, call);
            if (request.has(CallFrames.OFFERED)) {
                offered.add(call);
            }
            call.holdRequest(!request.has(CallFrames.OFFERED));
            call.onPart(frame, index + CallFrames.HEADER, size - CallFrames.HEADER);
        }
    }

    /** Behind the limit that says why, so that the peer does not send it again at once. */
    private void giveBack(long id, int why) {
        returned = control.isEmpty() ? 0 : returned + 1;
        require(returned <= 2 * CallFrames.MAX_LIMIT, "it sends requests past our limit");
        int index = control.add(Frames.CALL_RETURNED, Long.BYTES + 1);
        control.bytes().putLong(index, id).put(index + Long.BYTES, (byte) why);
    }

    /** Returns how many requests it may have in hand. */
    private int tellLimit() {
        boolean isServed = responding != null && !responding.isCancelled();
        refuses |= !isServed && (closeState.isPeerClosing() || !closeState.takesOperations());
        int limit = refuses
                ? CallFrames.NO_MORE
                : isServed && !backlog.isFull() ? requireNonNull(responding).concurrency : 0;
        if (limit != toldLimit && !closeState.hasPeerFinished()) {
            toldLimit = limit;
            control.addLong(Frames.CALL_LIMIT, limit);
        }
        return limit;
    }

    /** Whatever comes for a call that is not in hand has crossed its return, or its reply. */
    void onMore(ByteBuffer frame, int index, int size) {
        Call call = calls.get(Frames.number(frame, index, size));
        if (call != null) {
            call.onPart(frame, index + Long.BYTES, size - Long.BYTES);
        }
    }

    void onGo(long id) {
        Call call = calls.get(id);
        if (call != null) {
            require(call.reply != null, "it asked for a reply that we had not offered");
            writer.onGo(requireNonNull(call.reply));
        }
    }

    void onCancel(long id) {
        Call call = calls.get(id);
        if (call != null) {
            call.cancel();
        }
    }

    void progress() {
        if (closeState.hasPeerFinished()) {
            require(calls.isEmpty(), "it finished with requests in flight");
            if (responding != null) {
                responding.stop(null);
            }
        }
        while (!offered.isEmpty() && backlog.takesOffered()) {
            Call next = offered.remove();
            next.holdRequest(true);
            gate.enter(next.request);
        }
        tellLimit();
        backlog.settle();
    }

    void onClosed() {
        List.copyOf(calls.values()).forEach(Call::cancel);
        backlog.settle();
    }

    /** The subscription of {@code respond}. */
    private final class Responding extends UserOperation<Void> {
        private final IncomingCall.Handler handler;
        private final int concurrency;
        private boolean isAdmitted;

        Responding(IncomingCall.Handler handler, int concurrency) {
            this.handler = handler;
            this.concurrency = concurrency;
        }

        @Override
        protected ChannelContext context() {
            return context;
        }

        @Override
        protected void start() {
            if (responding != null) {
                throw new InvalidStateException("respond() has a subscriber already. Cancel that one"
                        + " first, or have one handler tell the requests apart.");
            }
            subscriptions.append(this);
            responding = this;
            isAdmitted = true;
        }

        @Override
        protected void release() {
            if (isAdmitted) {
                responding = null;
                List.copyOf(calls.values()).forEach(Call::onResponderGone);
            }
        }
    }

    private enum State {
        ARRIVING,
        RUNNING,
        REPLYING,
        ENDED
    }

    private final class Call implements IncomingCall, OutboundBody.Sender {
        private final InboundBody request;
        private final Map<String, String> trace;
        private State state = State.ARRIVING;
        private Runnable onCancelled = () -> {};
        private @Nullable OutboundBody reply;
        private int held;

        Call(InboundBody request, Map<String, String> trace) {
            this.request = request;
            this.trace = trace;
        }

        void holdRequest(boolean withBytes) {
            hold((withBytes ? request.length : 0) + (trace.isEmpty() ? 0 : (int) MetadataCodec.costOf(trace)));
        }

        private void hold(int bytes) {
            backlog.add(-held);
            backlog.add(bytes);
            held = bytes;
        }

        void onPart(ByteBuffer frame, int index, int count) {
            require(state == State.ARRIVING, "bytes belong to no request");
            if (request.append(frame, index, count)) {
                state = State.RUNNING;
                gate.leave(request);
                requireNonNull(responding).handler.onCall(this, request.take(), trace);
            }
        }

        @Override
        public void whenCancelled(Runnable action) {
            onCancelled = action;
        }

        @Override
        public void reply(@Nullable Message message) {
            answer(message == null ? OutboundBody.empty() : OutboundBody.of(outbound, message));
        }

        @Override
        public void fail(String reason) {
            answer(OutboundBody.failure(reason));
        }

        private void answer(OutboundBody body) {
            Runnable action = () -> {
                if (state == State.RUNNING) {
                    send(body);
                } else {
                    body.release();
                }
            };
            if (context.loop().canRunNow()) {
                context.executeInOrder(action);
            } else if (!context.execute(action)) {
                body.release();
            }
        }

        private void send(OutboundBody body) {
            letGo();
            state = State.REPLYING;
            reply = body;
            backlog.countReply(1);
            hold(body.heapBytes());
            body.id = request.id;
            body.isReply = true;
            writer.add(body, this);
        }

        private void letGo() {
            hold(0);
            if (reply != null) {
                backlog.countReply(-1);
                writer.remove(reply);
                reply.release();
                reply = null;
            }
        }

        private void end() {
            if (state == State.ARRIVING) {
                offered.remove(this);
                gate.leave(request);
            }
            state = State.ENDED;
            calls.remove(request.id);
            letGo();
        }

        @Override
        public void onWritten() {
            boolean hasFailed = requireNonNull(reply).flags == CallFrames.FAILED;
            counters.countCall(
                    Counters.Side.RESPONDER, hasFailed ? Counters.CallOutcome.ERROR : Counters.CallOutcome.SUCCESS);
            end();
        }

        @Override
        public void onUnreadable(RdmaException why) {
            context.warn("A request of " + context.peer() + " has failed, since its reply cannot be read. "
                    + why.getMessage());
            send(OutboundBody.failure(""));
        }

        void cancel() {
            boolean wasRunning = state == State.RUNNING;
            counters.countCall(Counters.Side.RESPONDER, Counters.CallOutcome.CANCELLED);
            end();
            if (wasRunning) {
                SafeRunner.run(onCancelled);
            }
        }

        void onResponderGone() {
            if (!context.isUsable()) {
                cancel();
            } else if (state == State.ARRIVING) {
                end();
                tellLimit();
                giveBack(request.id, NOT_NOW);
            } else if (state == State.RUNNING) {
                send(OutboundBody.failure(""));
                SafeRunner.run(onCancelled);
            }
        }
    }
}
