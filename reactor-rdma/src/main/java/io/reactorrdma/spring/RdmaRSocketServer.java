package io.reactorrdma.spring;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.endpoint.Address;
import io.reactorrdma.error.InvalidStateException;
import io.reactorrdma.rsocket.RdmaCloseable;
import io.reactorrdma.rsocket.RdmaServerTransport;
import io.rsocket.core.RSocketServer;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import org.springframework.context.SmartLifecycle;
import reactor.core.publisher.Mono;
import reactor.util.Logger;
import reactor.util.Loggers;

/**
 * The bean that serves {@code @MessageMapping} controllers on {@code rdma.rsocket.address}. It stops before any bean is
 * destroyed: it rejects new requests, lets those under way be answered, and closes its connections gracefully.
 */
@SuppressWarnings("exports") // whoever uses this requires Spring, and nobody else should have to
public final class RdmaRSocketServer implements SmartLifecycle {
    private static final Logger LOG = Loggers.getLogger(RdmaRSocketServer.class);

    /** That of the graceful shutdown of Boot's web servers. */
    private static final int PHASE = DEFAULT_PHASE - 1024;

    private final FireAndForgets requests = new FireAndForgets();
    private final Mono<RdmaCloseable> bind;
    private final Duration timeout;
    private volatile @Nullable RdmaCloseable bound;

    RdmaRSocketServer(RSocketServer server, RdmaServerTransport transport, Duration timeout) {
        this.timeout = timeout;
        bind = server.interceptors(all -> all.forResponder(requests)).bind(transport);
    }

    /**
     * Returns the address that clients connect to, with the port that was picked if 0 was asked for.
     *
     * @throws InvalidStateException if it is not running
     */
    public Address address() {
        RdmaCloseable server = bound;
        if (server == null) {
            throw new InvalidStateException("The RSocket server is not running. Ask once the context has started.");
        }
        return server.address();
    }

    @Override
    public void start() {

        RdmaCloseable server = requireNonNull(bind.block());
        bound = server;
        // Pollers are daemons, so without a web server nothing else would keep the JVM up.
        Thread keeper = new Thread(() -> server.onClose().block(), "rdma-rsocket");
        keeper.setDaemon(false);
        keeper.start();
        LOG.info("RSocket is served on {}", address());
    }

    @Override
    public void stop() {
        shutDown().block();
    }

    @Override
    public void stop(Runnable callback) {
        shutDown().doFinally(signal -> callback.run()).subscribe();
    }

    private Mono<Void> shutDown() {
        RdmaCloseable server = bound;
        bound = null;
        return server == null
                ? Mono.empty()
                : server.close(timeout).then(requests.idle().take(timeout));
    }

    @Override
    public boolean isRunning() {
        return bound != null;
    }

    @Override
    public int getPhase() {
        return PHASE;
    }
}
