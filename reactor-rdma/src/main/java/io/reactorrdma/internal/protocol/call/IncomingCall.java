package io.reactorrdma.internal.protocol.call;

import io.reactorrdma.connection.Message;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A request of the peer's that is to be answered. Only the first answer counts. Any thread. */
public interface IncomingCall {
    /** On the loop: sets what runs there if no answer is wanted any more. */
    void whenCancelled(Runnable action);

    /** Answers, perhaps with nothing; or throws if the message cannot be sent. */
    void reply(@Nullable Message message);

    /** The reason is all that the peer learns, and may be empty. */
    void fail(String reason);

    /** What answers them. */
    interface Handler {
        /** On the loop. */
        void onCall(IncomingCall call, Message request, Map<String, String> traceContext);
    }
}
