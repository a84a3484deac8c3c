package io.reactorrdma.spring;

import io.reactorrdma.connection.Connection;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.springframework.beans.factory.DisposableBean;
import reactor.core.publisher.Mono;
import reactor.util.Logger;
import reactor.util.Loggers;

/** The connections of the auto-configured client. They close gracefully before their {@code Rdma} would abort them. */
final class ClientConnections implements DisposableBean {
    private static final Logger LOG = Loggers.getLogger(ClientConnections.class);

    private final Set<Connection> open = ConcurrentHashMap.newKeySet();

    void add(Connection connection) {
        open.add(connection);
        connection.onDispose().subscribe(null, null, () -> open.remove(connection));
    }

    /** Each has its close timeout. */
    @Override
    public void destroy() {
        Mono.when(open.stream().map(ClientConnections::close).toList()).block();
    }

    private static Mono<Void> close(Connection connection) {
        return connection
                .close()
                .doOnError(error -> LOG.warn("Cannot close {} gracefully: {}", connection, error.getMessage()))
                .onErrorComplete();
    }
}
