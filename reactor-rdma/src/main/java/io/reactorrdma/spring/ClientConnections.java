package io.reactorrdma.spring;

import io.reactorrdma.Requester;
import io.reactorrdma.connection.Connection;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import org.springframework.beans.factory.DisposableBean;
import reactor.core.publisher.Mono;
import reactor.util.Logger;
import reactor.util.Loggers;

/**
 * The connections of the auto-configured client. They close gracefully before their {@code Rdma} would abort
 * them.
 */
final class ClientConnections implements DisposableBean {
    private static final Logger LOG = Loggers.getLogger(ClientConnections.class);

    private final Set<Connection> open = ConcurrentHashMap.newKeySet();

    private final List<Requester> requesters = new CopyOnWriteArrayList<>();

    void add(Requester requester) {
        requesters.add(requester);
    }

    void add(Connection connection) {
        open.add(connection);
        connection.onDispose().subscribe(null, null, () -> open.remove(connection));
    }

    /** Each has its close timeout. */
    @Override
    public void destroy() {
        Mono.when(requesters.stream()
                        .map(requester -> logged(requester.close(), "the requester"))
                        .toList())
                .block();
        Mono.when(open.stream()
                        .map(connection -> logged(connection.close(), connection))
                        .toList())
                .block();
    }

    private static Mono<Void> logged(Mono<Void> closing, Object what) {
        return closing.doOnError(error -> LOG.warn("Cannot close {} gracefully: {}", what, error.getMessage()))
                .onErrorComplete();
    }
}
