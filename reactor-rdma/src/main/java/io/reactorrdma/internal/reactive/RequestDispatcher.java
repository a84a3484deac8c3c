package io.reactorrdma.internal.reactive;

import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Message;
import io.reactorrdma.error.LimitException;
import io.reactorrdma.error.RequestFailedException;
import io.reactorrdma.internal.loop.FullHeap;
import io.reactorrdma.internal.loop.LogThrottle;
import io.reactorrdma.internal.protocol.call.IncomingCall;
import java.util.Map;
import java.util.function.Function;
import reactor.core.publisher.BaseSubscriber;
import reactor.core.publisher.Mono;
import reactor.util.Logger;
import reactor.util.Loggers;
import reactor.util.context.Context;

/** Runs a responder's handler for each request, and answers with what that makes. */
final class RequestDispatcher implements IncomingCall.Handler {
    private static final Logger LOG = Loggers.getLogger(Connection.class);
    private static final String TOO_LONG =
            "Its reply is too long for this connection. Raise maxMessageSize on both ends.";

    private final Connection connection;
    private final Function<? super Message, ? extends Mono<Message>> handler;
    private final Recorder recorder;
    private final Context context;
    private final LogThrottle failures = new LogThrottle();

    RequestDispatcher(
            Connection connection,
            Function<? super Message, ? extends Mono<Message>> handler,
            Recorder recorder,
            Context context) {
        this.connection = connection;
        this.handler = handler;
        this.recorder = recorder;
        this.context = context;
    }

    @Override
    public void onCall(IncomingCall call, Message request, Map<String, String> traceContext) {
        Answer answer = new Answer(call);
        call.whenCancelled(answer::dispose);
        try {
            recorder.observeResponse(Mono.defer(() -> handler.apply(request)), connection, traceContext)
                    .subscribe(answer);
        } catch (Throwable fatal) {
            FullHeap.awaitRoomAfter(fatal);
            answer.hookOnError(fatal); // Reactor throws a linkage error instead of signalling it
            answer.dispose();
        }
    }

    private final class Answer extends BaseSubscriber<Message> {
        private final IncomingCall call;
        private boolean hasAnswered;

        Answer(IncomingCall call) {
            this.call = call;
        }

        @Override
        public Context currentContext() {
            return context;
        }

        @Override
        protected void hookOnNext(Message reply) {
            try {
                call.reply(reply);
            } catch (LimitException e) {
                log(e);
                call.fail(TOO_LONG);
            }
            hasAnswered = true;
        }

        @Override
        protected void hookOnComplete() {
            if (!hasAnswered) {
                call.reply(null);
            }
        }

        @Override
        protected void hookOnError(Throwable error) {
            if (error instanceof RequestFailedException chosen && chosen.peer().isEmpty()) {
                call.fail(chosen.reason().orElse(""));
            } else {
                log(error);
                call.fail("");
            }
        }

        private void log(Throwable error) {
            failures.log(line -> LOG.warn(line, error), "A request of " + connection.remoteAddress() + " has failed.");
        }
    }
}
