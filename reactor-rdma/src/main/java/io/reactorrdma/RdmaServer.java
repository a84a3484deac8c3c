package io.reactorrdma;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.connection.ConnectRequest;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.endpoint.Address;
import io.reactorrdma.endpoint.Endpoint;
import io.reactorrdma.endpoint.EndpointGroup;
import io.reactorrdma.error.InvalidArgumentException;
import io.reactorrdma.internal.annotation.CheckReturnValue;
import io.reactorrdma.internal.annotation.Incubating;
import io.reactorrdma.internal.bootstrap.ConnectionRequest;
import io.reactorrdma.internal.bootstrap.Settings;
import io.reactorrdma.internal.endpoint.DefaultEndpoint;
import io.reactorrdma.internal.endpoint.DefaultEndpointGroup;
import io.reactorrdma.internal.reactive.ConnectionSetup;
import io.reactorrdma.internal.reactive.ServerAccept;
import java.time.Duration;
import java.util.function.Consumer;
import java.util.function.Function;
import javax.net.ssl.SSLContext;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Publisher;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/**
 * Listens for connections or endpoints. Immutable: each method returns a new server, and nothing is bound until asked.
 *
 * <pre>{@code
 * Listener server = RdmaServer.create(rdma)
 *         .handle(c -> c.respond(request -> lookUp(request.asString())))
 *         .bindNow("rdma://0.0.0.0:7471");
 * }</pre>
 */
public final class RdmaServer {
    private final Rdma rdma;
    private final Settings settings;
    private final @Nullable Function<? super ConnectRequest, ? extends Publisher<Void>> admission;
    private final Consumer<? super Connection> hook;
    private final Function<? super Connection, ? extends Publisher<Void>> handler;
    private final @Nullable Function<? super Endpoint, ? extends Publisher<Void>> endpointHandler;

    private RdmaServer(
            Rdma rdma,
            Settings settings,
            @Nullable Function<? super ConnectRequest, ? extends Publisher<Void>> admission,
            Consumer<? super Connection> hook,
            Function<? super Connection, ? extends Publisher<Void>> handler,
            @Nullable Function<? super Endpoint, ? extends Publisher<Void>> endpointHandler) {
        this.rdma = rdma;
        this.settings = settings;
        this.admission = admission;
        this.hook = hook;
        this.handler = handler;
        this.endpointHandler = endpointHandler;
    }

    /** Returns a server that keeps its connections open and does nothing else with them. */
    @CheckReturnValue
    public static RdmaServer create(Rdma rdma) {
        return new RdmaServer(
                requireNonNull(rdma, "rdma"), new Settings(), null, connection -> {}, Connection::onDispose, null);
    }

    /**
     * Runs {@code value} for each connection, on its poller. When the publisher completes, the connection closes
     * gracefully, and when it fails, the connection aborts. Return {@link Connection#onDispose()} to stay open. An
     * abort cancels the publisher; a graceful close does not, so that it can work through the messages that it was
     * left.
     */
    @CheckReturnValue
    public RdmaServer handle(Function<? super Connection, ? extends Publisher<Void>> value) {
        return new RdmaServer(rdma, settings, admission, hook, requireNonNull(value, "handler"), null);
    }

    /**
     * Serves raw endpoints instead of connections. {@code value} runs for each request, on its poller, and has until
     * the connect timeout to accept or reject it. The endpoint is disposed when the publisher ends, and the reverse.
     */
    @CheckReturnValue
    public RdmaServer handleEndpoint(Function<? super Endpoint, ? extends Publisher<Void>> value) {
        return new RdmaServer(rdma, settings, admission, hook, handler, requireNonNull(value, "handler"));
    }

    /** Adds a hook that runs for each connection, on its poller, before the handler. If it throws, that one aborts. */
    @CheckReturnValue
    public RdmaServer doOnConnection(Consumer<? super Connection> next) {
        requireNonNull(next, "hook");
        Consumer<Connection> first = hook::accept;
        return new RdmaServer(rdma, settings, admission, first.andThen(next), handler, endpointHandler);
    }

    /**
     * Adds a hook that decides on each client, on its poller, after the hooks added before. The client is let in when
     * the publisher completes, and refused when it ends with {@link ConnectRequest#reject} or any other error, whose
     * text the client is not shown. It is cancelled at the connect timeout, or when the client leaves.
     */
    @CheckReturnValue
    public RdmaServer admit(Function<? super ConnectRequest, ? extends Publisher<Void>> next) {
        requireNonNull(next, "hook");
        return new RdmaServer(
                rdma,
                settings,
                request -> Flux.concat(decide(request), Flux.defer(() -> next.apply(request))),
                hook,
                handler,
                endpointHandler);
    }

    private Publisher<Void> decide(ConnectRequest request) {
        return admission == null ? Mono.empty() : admission.apply(request);
    }

    private RdmaServer with(Settings changed) {
        return new RdmaServer(rdma, changed, admission, hook, handler, endpointHandler);
    }

    /** See {@link RdmaClient#receiveWindow}. */
    @CheckReturnValue
    public RdmaServer receiveWindow(int bytes) {
        return with(settings.receiveWindow(bytes));
    }

    /** Returns this end's setting of the longest message. */
    public int maxMessageSize() {
        return settings.maxMessageSize();
    }

    /** See {@link RdmaClient#maxMessageSize(int)}. */
    @CheckReturnValue
    public RdmaServer maxMessageSize(int bytes) {
        return with(settings.maxMessageSize(bytes));
    }

    /** See {@link RdmaClient#queueDepth}. */
    @CheckReturnValue
    public RdmaServer queueDepth(int depth) {
        return with(settings.queueDepth(depth));
    }

    /** See {@link RdmaClient#maxPendingOperations}. */
    @CheckReturnValue
    public RdmaServer maxPendingOperations(int count) {
        return with(settings.maxPendingOperations(count));
    }

    /** Sets how long a client has to finish connecting. The default is 10 seconds. */
    @CheckReturnValue
    public RdmaServer connectTimeout(Duration timeout) {
        return with(settings.connectTimeout(timeout));
    }

    /** See {@link RdmaClient#closeTimeout}. */
    @CheckReturnValue
    public RdmaServer closeTimeout(Duration timeout) {
        return with(settings.closeTimeout(timeout));
    }

    /** See {@link RdmaClient#revokeTimeout}. */
    @CheckReturnValue
    public RdmaServer revokeTimeout(Duration timeout) {
        return with(settings.revokeTimeout(timeout));
    }

    /** See {@link RdmaClient#heartbeatTimeout}. */
    @CheckReturnValue
    public RdmaServer heartbeatTimeout(Duration timeout) {
        return with(settings.heartbeatTimeout(timeout));
    }

    /** See {@link RdmaClient#maxGrants}. */
    @CheckReturnValue
    public RdmaServer maxGrants(int count) {
        return with(settings.maxGrants(count));
    }

    /** See {@link RdmaClient#secret}. */
    @CheckReturnValue
    public RdmaServer secret(byte[] bytes) {
        return with(settings.secret(bytes));
    }

    /** See {@link RdmaClient#secure}. A client without TLS is refused. */
    @CheckReturnValue
    public RdmaServer secure(SSLContext context) {
        return with(settings.tls(settings.tls().with(context)));
    }

    /**
     * Refuses a client that has no certificate which the context of {@link #secure} trusts. {@link #admit} finds it in
     * {@link ConnectRequest#peerCertificates}.
     */
    @CheckReturnValue
    public RdmaServer requireClientCertificate() {
        return with(settings.tls(settings.tls().needingClientCertificate()));
    }

    /** See {@link RdmaClient#trustFabric}. */
    @CheckReturnValue
    public RdmaServer trustFabric() {
        return with(settings.tls(settings.tls().trustingFabric()));
    }

    /** Sets how many clients a listener holds, with those still connecting; more are refused. The default is 16,384. */
    @CheckReturnValue
    public RdmaServer maxConnections(int count) {
        return with(settings.maxConnections(count));
    }

    /** Sets how many clients may be connecting to a listener at once; more are refused. The default is 1,024. */
    @CheckReturnValue
    public RdmaServer maxHandshakes(int count) {
        return with(settings.maxHandshakes(count));
    }

    /**
     * Like {@link RdmaClient#trafficClass}, for iWARP. On RoCE and InfiniBand, the client's holds in both directions.
     */
    @CheckReturnValue
    public RdmaServer trafficClass(int value) {
        return with(settings.trafficClass(value));
    }

    /** See {@link RdmaClient#ackTimeout}. */
    @CheckReturnValue
    public RdmaServer ackTimeout(Duration timeout) {
        return with(settings.ackTimeout(timeout));
    }

    /** See {@link RdmaClient#group}. */
    @CheckReturnValue
    public RdmaServer group(EndpointGroup group) {
        return with(settings.forEndpoints(settings.type(), DefaultEndpointGroup.of(group, rdma.pollers())));
    }

    /** <b>Incubating.</b> See {@link RdmaClient#xrc}. */
    @CheckReturnValue
    @Incubating
    public RdmaServer xrc() {
        return with(settings.xrc());
    }

    /** Binds for each subscriber, and emits the listener on a poller. A cancelled subscription unbinds. */
    @CheckReturnValue
    public Mono<Listener> bind(Address address) {
        requireNonNull(address, "address");
        if (endpointHandler == null) {
            ConnectionSetup setup = new ConnectionSetup(rdma.pollers(), settings.forConnections(), rdma.recorder());
            return DefaultListener.bind(
                    rdma.pollers(),
                    address,
                    setup.settings(),
                    true,
                    (request, listener) -> accept(setup, request, listener));
        }
        settings.checkSuitsEndpoints();
        if (admission != null) {
            throw new InvalidArgumentException("admit is for connections. An endpoint's handler rejects by itself.");
        }
        return DefaultListener.bind(rdma.pollers(), address, settings, false, (request, listener) -> {
            DefaultEndpoint endpoint = DefaultEndpoint.adopt(request, settings, listener.limiter());
            listener.serve(endpoint, () -> endpointHandler.apply(endpoint));
        });
    }

    /** Like {@link #bind(Address)}; a bad address fails the {@code Mono}. */
    @CheckReturnValue
    public Mono<Listener> bind(String address) {
        return Mono.defer(() -> bind(Address.parse(address)));
    }

    /** Binds, and blocks until that is done. Not for a poller. */
    public Listener bindNow(Address address) {
        return requireNonNull(bind(address).block());
    }

    /** Binds, and blocks until that is done. Not for a poller. */
    public Listener bindNow(String address) {
        return bindNow(Address.parse(address));
    }

    private void accept(ConnectionSetup setup, ConnectionRequest request, DefaultListener listener) {
        ServerAccept.start(
                setup,
                request,
                listener.limiter(),
                this::decide,
                connection -> listener.serve(connection, () -> {
                    hook.accept(connection);
                    return handler.apply(connection);
                }));
    }
}
