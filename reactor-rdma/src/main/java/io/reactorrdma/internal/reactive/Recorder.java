package io.reactorrdma.internal.reactive;

import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Message;
import io.reactorrdma.connection.RemoteRegion;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.memory.Flush;
import java.util.Map;
import java.util.function.Function;
import reactor.core.publisher.Mono;

/** What times and observes operations. With nothing switched on, it hands back what it is given. Any thread. */
public interface Recorder {
    default void onConnection(Connection connection) {}

    /** Times an operation from its subscription to its success. */
    default <T> Mono<T> time(Mono<T> operation, Transport transport, String name) {
        return operation;
    }

    default <T> Mono<T> observeFlush(Mono<T> operation, Connection connection, RemoteRegion region, Flush flush) {
        return operation;
    }

    /** The request is given the trace context that is to cross with it. */
    default Mono<Message> observeRequest(Connection connection, Function<Map<String, String>, Mono<Message>> request) {
        return request.apply(Map.of());
    }

    default Mono<Message> observeResponse(
            Mono<Message> reply, Connection connection, Map<String, String> traceContext) {
        return reply;
    }
}
