package io.reactorrdma;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.connection.Connection;
import io.reactorrdma.endpoint.Address;
import io.reactorrdma.endpoint.Endpoint;
import io.reactorrdma.endpoint.EndpointGroup;
import io.reactorrdma.internal.annotation.CheckReturnValue;
import io.reactorrdma.internal.annotation.Incubating;
import io.reactorrdma.internal.bootstrap.Settings;
import io.reactorrdma.internal.endpoint.DefaultEndpoint;
import io.reactorrdma.internal.endpoint.DefaultEndpointGroup;
import io.reactorrdma.internal.protocol.codec.MetadataCodec;
import io.reactorrdma.internal.reactive.ClientConnect;
import io.reactorrdma.internal.reactive.ConnectionSetup;
import java.time.Duration;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.Stream;
import javax.net.ssl.SSLContext;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/**
 * Makes connections or endpoints. Immutable: each method returns a new client.
 *
 * <pre>{@code
 * RdmaClient client = RdmaClient.create(rdma).connectTimeout(Duration.ofSeconds(2));
 * Mono<Connection> connection = client.connect("rdma://10.0.0.1:7471");
 * Requester service = client.requester("rdma://a:7471", "rdma://b:7471");
 * }</pre>
 */
public final class RdmaClient {
    private final Rdma rdma;
    private final Settings settings;
    private final Map<String, String> metadata;
    private final Consumer<Connection> hook;

    private RdmaClient(Rdma rdma, Settings settings, Map<String, String> metadata, Consumer<Connection> hook) {
        this.rdma = rdma;
        this.settings = settings;
        this.metadata = metadata;
        this.hook = hook;
    }

    @CheckReturnValue
    public static RdmaClient create(Rdma rdma) {
        return new RdmaClient(requireNonNull(rdma, "rdma"), new Settings(), Map.of(), connection -> {});
    }

    /** Adds an entry to what the server finds in {@link Connection#metadata()}: at most 16 KiB in all. */
    @CheckReturnValue
    public RdmaClient metadata(String key, String value) {
        Map<String, String> more = new LinkedHashMap<>(metadata);
        more.put(requireNonNull(key, "key"), requireNonNull(value, "value"));
        MetadataCodec.encode(more);
        return new RdmaClient(rdma, settings, Collections.unmodifiableMap(more), hook);
    }

    /** Adds a hook that runs for each connection, on its poller. If it throws, the connect fails. */
    @CheckReturnValue
    public RdmaClient doOnConnection(Consumer<? super Connection> next) {
        return new RdmaClient(rdma, settings, metadata, hook.andThen(next));
    }

    private RdmaClient with(Settings changed) {
        return new RdmaClient(rdma, changed, metadata, hook);
    }

    /**
     * Sets how many bytes of messages this end holds for want of demand before the peer must wait, while the
     * {@linkplain Rdma.Builder#memoryBudget budget} has room; each but the first counts 64 more than its length. From 4
     * KiB to 1 GiB; the default is 1 MiB.
     */
    @CheckReturnValue
    public RdmaClient receiveWindow(int bytes) {
        return with(settings.receiveWindow(bytes));
    }

    /** Returns this end's setting of the longest message. */
    public int maxMessageSize() {
        return settings.maxMessageSize();
    }

    /** Sets the longest message; the lower of the two ends' settings holds. Up to 1 GiB; the default is 64 MiB. */
    @CheckReturnValue
    public RdmaClient maxMessageSize(int bytes) {
        return with(settings.maxMessageSize(bytes));
    }

    /**
     * Sets how many operations are on the device at once, and how many receives an endpoint may post. From 1 to 16,384;
     * the default is 128, or 46 for a connection on verbs, whose queue is resident even while it is idle.
     */
    @CheckReturnValue
    public RdmaClient queueDepth(int depth) {
        return with(settings.queueDepth(depth));
    }

    /** Sets how many operations may be subscribed and not ended; more fail at once. The default is 65,536. */
    @CheckReturnValue
    public RdmaClient maxPendingOperations(int count) {
        return with(settings.maxPendingOperations(count));
    }

    /** Sets how long connecting may take, from the look-up to the server's answer. The default is 10 seconds. */
    @CheckReturnValue
    public RdmaClient connectTimeout(Duration timeout) {
        return with(settings.connectTimeout(timeout));
    }

    /** Sets how long a graceful close may take before it aborts. The default is 10 seconds. */
    @CheckReturnValue
    public RdmaClient closeTimeout(Duration timeout) {
        return with(settings.closeTimeout(timeout));
    }

    /** Sets how long the peer has to answer a revoke before it is disconnected. The default is 10 seconds. */
    @CheckReturnValue
    public RdmaClient revokeTimeout(Duration timeout) {
        return with(settings.revokeTimeout(timeout));
    }

    /**
     * Sets how long a silent peer has to show a sign of life before it is disconnected. From 100 ms, or zero for never;
     * the default is 15 seconds, which outlasts a long collection pause.
     */
    @CheckReturnValue
    public RdmaClient heartbeatTimeout(Duration timeout) {
        return with(settings.heartbeatTimeout(timeout));
    }

    /** Sets how many live grants each end may make; the lower of the two ends' settings holds. At most 4,096. */
    @CheckReturnValue
    public RdmaClient maxGrants(int count) {
        return with(settings.maxGrants(count));
    }

    /**
     * Sets a secret of at least 16 bytes. Each end proves that it knows it, without sending it, before any metadata,
     * message or grant. What follows is neither encrypted nor signed, without {@link #secure}.
     */
    @CheckReturnValue
    public RdmaClient secret(byte[] bytes) {
        return with(settings.secret(bytes));
    }

    /**
     * Has its connections use TLS 1.3, on every transport, and never fall back to plaintext. The server's certificate
     * must have the address's host as a name, or the {@link #serverName}. On a card, every operation is then done by
     * the two pollers, inside encrypted messages; see {@link #trustFabric}. Shared memory carries plaintext once the
     * server has let the client in.
     */
    @CheckReturnValue
    public RdmaClient secure(SSLContext context) {
        return with(settings.tls(settings.tls().with(context)));
    }

    /** Sets the name that the server's certificate must have, where that is not the host of the address. */
    @CheckReturnValue
    public RdmaClient serverName(String name) {
        return with(settings.tls(settings.tls().withServerName(name)));
    }

    /**
     * Declares that nobody can listen in on the RDMA network. If both ends do, a connection on a card carries plaintext
     * and does its operations natively, once TLS has proved who they are. TCP stays encrypted.
     */
    @CheckReturnValue
    public RdmaClient trustFabric() {
        return with(settings.tls(settings.tls().trustingFabric()));
    }

    /**
     * Sets the traffic class of its connections on verbs, in both directions: the whole byte, so four times the DSCP. A
     * lossless RoCE network knows its traffic by this. The default is the system's.
     */
    @CheckReturnValue
    public RdmaClient trafficClass(int value) {
        return with(settings.trafficClass(value));
    }

    /**
     * Sets how long a verbs device waits for a packet to be acknowledged before it sends it again, rounded up to 4.096
     * µs times a power of two. After eight tries the connection fails. The default is the system's, which is about 500
     * ms on RoCE.
     */
    @CheckReturnValue
    public RdmaClient ackTimeout(Duration timeout) {
        return with(settings.ackTimeout(timeout));
    }

    /**
     * Sets the IP address that it connects from on verbs, and so the device and port. The default follows the route.
     */
    @CheckReturnValue
    public RdmaClient sourceAddress(String address) {
        return with(settings.sourceAddress(address));
    }

    /** Has its endpoints, but not its connections, join a group. */
    @CheckReturnValue
    public RdmaClient group(EndpointGroup group) {
        return with(settings.forEndpoints(settings.type(), DefaultEndpointGroup.of(group, rdma.pollers())));
    }

    /**
     * Makes its endpoints XRC ones, on a verbs device that has that: a client's then only sends, and a server's only
     * receives. <b>Incubating:</b> this has never run on such a device, and any release may change it.
     */
    @CheckReturnValue
    @Incubating
    public RdmaClient xrc() {
        return with(settings.xrc());
    }

    /** Makes a new connection for each subscriber, and emits it on its poller. A cancelled subscription disconnects. */
    @CheckReturnValue
    public Mono<Connection> connect(Address address) {
        Mono<Connection> connect = ClientConnect.of(
                        new ConnectionSetup(rdma.pollers(), settings.forConnections(), rdma.recorder()),
                        rdma.pollers()::next,
                        requireNonNull(address, "address"),
                        metadata)
                .map(this::runHook);
        return rdma.recorder().observeConnect(connect, address);
    }

    private Connection runHook(Connection connection) {
        try {
            hook.accept(connection);
            return connection;
        } catch (RuntimeException | Error e) {
            connection.dispose();
            throw e;
        }
    }

    /** Like {@link #connect(Address)}; a bad address fails the {@code Mono}. */
    @CheckReturnValue
    public Mono<Connection> connect(String address) {
        return Mono.defer(() -> connect(Address.parse(address)));
    }

    /** Connects, and blocks until that is done. Not for a poller. */
    public Connection connectNow(Address address) {
        return requireNonNull(connect(address).block());
    }

    /** Connects, and blocks until that is done. Not for a poller. */
    public Connection connectNow(String address) {
        return connectNow(Address.parse(address));
    }

    /**
     * Returns a requester that asks the servers at these addresses, with this client's settings. It connects when
     * it is first used.
     */
    public Requester requester(Address... addresses) {
        return new DefaultRequester(
                List.of(addresses),
                this::connect,
                settings.forConnections(),
                Schedulers.parallel(),
                rdma.recorder().requesters(),
                rdma.onDispose());
    }

    /** Like {@link #requester(Address...)}; a bad address throws. */
    public Requester requester(String... addresses) {
        return requester(Stream.of(addresses).map(Address::parse).toArray(Address[]::new));
    }

    /**
     * Makes a new endpoint for each subscriber, and emits it on its poller. It has not connected: post receives, and
     * then {@link Endpoint#connect}.
     */
    @CheckReturnValue
    public Mono<Endpoint> endpoint(Address address) {
        settings.checkSuitsEndpoints();
        return DefaultEndpoint.dial(rdma.pollers(), requireNonNull(address, "address"), settings);
    }

    /** Like {@link #endpoint(Address)}; a bad address fails the {@code Mono}. */
    @CheckReturnValue
    public Mono<Endpoint> endpoint(String address) {
        return Mono.defer(() -> endpoint(Address.parse(address)));
    }
}
