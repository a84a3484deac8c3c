package io.reactorrdma.rsocket;

import io.reactorrdma.connection.ConnectRequest;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import reactor.core.publisher.Mono;

/** The connections of one RSocket server. Any thread. */
final class ServedConnections {
    private final Set<FrameConnection> open = ConcurrentHashMap.newKeySet();
    private volatile boolean closing;

    Mono<Void> admit(ConnectRequest request) {
        return closing ? request.reject("It is shutting down.") : Mono.empty();
    }

    void add(FrameConnection connection) {
        open.add(connection);
        connection
                .onClose()
                .onErrorComplete()
                .doFinally(signal -> open.remove(connection))
                .subscribe();
        if (closing) {
            connection.drain(Duration.ZERO).subscribe();
        }
    }

    boolean isClosing() {
        return closing;
    }

    /** Admits no more, and completes when each has sent its last answer. */
    Mono<Void> drain(Duration patience) {
        closing = true;
        return Mono.when(
                open.stream().map(connection -> connection.drain(patience)).toList());
    }
}
