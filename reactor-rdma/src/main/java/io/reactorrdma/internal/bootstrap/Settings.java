package io.reactorrdma.internal.bootstrap;

import io.reactorrdma.error.InvalidArgumentException;
import io.reactorrdma.internal.loop.EventLoop;
import io.reactorrdma.internal.transport.queuepair.NetworkPath;
import io.reactorrdma.internal.transport.queuepair.QueueDepths;
import io.reactorrdma.internal.transport.queuepair.QueuePairChannel;
import io.reactorrdma.internal.transport.queuepair.QueuePairGroup;
import io.reactorrdma.internal.transport.queuepair.QueuePairOptions;
import io.reactorrdma.internal.transport.queuepair.QueuePairType;
import io.reactorrdma.internal.transport.tls.TlsSettings;
import java.net.InetAddress;
import java.time.Duration;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The settings of a server or client. Never changed once {@link #with} has returned. */
public final class Settings implements Cloneable {
    public static final int MIN_WINDOW = 4 << 10;
    public static final int MAX_BYTES = 1 << 30;

    public static final int MAX_GRANTS = 4096;
    private static final Duration MIN_HEARTBEAT_TIMEOUT = Duration.ofMillis(100);
    private static final Duration MIN_ACK_TIMEOUT = Duration.ofNanos(10_000);
    private static final Duration MAX_ACK_TIMEOUT = Duration.ofMinutes(1);
    private static final int DEFAULT_QUEUE_DEPTH = 128;
    private static final int MAX_QUEUE_DEPTH = 16_384;

    private int receiveWindow = 1 << 20;
    private int maxMessageSize = 64 << 20;
    private int queueDepth; // 0 until it is set
    private int maxPendingOperations = 1 << 16;
    private Duration connectTimeout = Duration.ofSeconds(10);
    private Duration closeTimeout = Duration.ofSeconds(10);
    private Duration revokeTimeout = Duration.ofSeconds(10);

    private Duration heartbeatTimeout = Duration.ofSeconds(15);
    private int maxGrants = MAX_GRANTS;
    private int maxConnections = 1 << 14;
    private int maxHandshakes = 1 << 10;
    private boolean isByteStream;
    private @Nullable Secret secret;
    private TlsSettings tls = TlsSettings.NONE;
    private NetworkPath path = NetworkPath.DEFAULT;
    private QueuePairType type = QueuePairType.RELIABLE;
    private @Nullable QueuePairGroup group;

    private Settings with(Consumer<Settings> change) {
        try {
            Settings copy = (Settings) clone();
            change.accept(copy);
            return copy;
        } catch (CloneNotSupportedException e) {
            throw new AssertionError(e);
        }
    }

    /** Returns {@code value}, or throws if it is out of range for the setting. */
    public static int within(String setting, int value, int min, int max) {
        if (value < min || value > max) {
            throw new InvalidArgumentException(
                    setting + " cannot be " + value + ". Give a value from " + min + " to " + max + ".");
        }
        return value;
    }

    /** Returns {@code value}, or throws if it is zero or negative. */
    public static Duration positive(String setting, Duration value) {
        if (value.isNegative() || value.isZero()) {
            throw new InvalidArgumentException(setting + " cannot be " + value + ". Give a positive duration.");
        }
        return value;
    }

    public QueuePairType type() {
        return type;
    }

    public Optional<QueuePairGroup> group() {
        return Optional.ofNullable(group);
    }

    /** Sets what only endpoints heed. */
    public Settings forEndpoints(QueuePairType value, @Nullable QueuePairGroup shared) {
        if (value == QueuePairType.XRC && shared != null && shared.sharesReceives()) {
            throw new InvalidArgumentException(
                    "An XRC endpoint has a receive queue of its own. Share only COMPLETIONS.");
        }
        return with(copy -> {
            copy.type = value;
            copy.group = shared;
        });
    }

    public Settings xrc() {
        return forEndpoints(QueuePairType.XRC, group);
    }

    public Settings forConnections() {
        tls.check();
        return forEndpoints(QueuePairType.RELIABLE, null);
    }

    public int receiveWindow() {
        return receiveWindow;
    }

    public Settings receiveWindow(int bytes) {
        return with(copy -> copy.receiveWindow = within("receiveWindow", bytes, MIN_WINDOW, MAX_BYTES));
    }

    public int maxMessageSize() {
        return maxMessageSize;
    }

    public Settings maxMessageSize(int bytes) {
        return with(copy -> copy.maxMessageSize = within("maxMessageSize", bytes, 0, MAX_BYTES));
    }

    public int queueDepth() {
        return hasQueueDepth() ? queueDepth : DEFAULT_QUEUE_DEPTH;
    }

    private boolean hasQueueDepth() {
        return queueDepth > 0;
    }

    public Settings queueDepth(int depth) {
        return with(copy -> copy.queueDepth = within("queueDepth", depth, 1, MAX_QUEUE_DEPTH));
    }

    public int maxPendingOperations() {
        return maxPendingOperations;
    }

    public Settings maxPendingOperations(int count) {
        return with(copy -> copy.maxPendingOperations = within("maxPendingOperations", count, 1, EventLoop.MAX_QUEUED));
    }

    public Duration connectTimeout() {
        return connectTimeout;
    }

    public Settings connectTimeout(Duration timeout) {
        return with(copy -> copy.connectTimeout = positive("connectTimeout", timeout));
    }

    public Duration closeTimeout() {
        return closeTimeout;
    }

    public Settings closeTimeout(Duration timeout) {
        return with(copy -> copy.closeTimeout = positive("closeTimeout", timeout));
    }

    public Duration revokeTimeout() {
        return revokeTimeout;
    }

    public Settings revokeTimeout(Duration timeout) {
        return with(copy -> copy.revokeTimeout = positive("revokeTimeout", timeout));
    }

    /** Zero for none. */
    public Duration heartbeatTimeout() {
        return heartbeatTimeout;
    }

    public Settings heartbeatTimeout(Duration timeout) {
        if (!timeout.isZero() && timeout.compareTo(MIN_HEARTBEAT_TIMEOUT) < 0) {
            throw new InvalidArgumentException(
                    "heartbeatTimeout cannot be " + timeout + ". Give 100 ms or more, or zero for none.");
        }
        return with(copy -> copy.heartbeatTimeout = timeout);
    }

    public int maxGrants() {
        return maxGrants;
    }

    public Settings maxGrants(int count) {
        return with(copy -> copy.maxGrants = within("maxGrants", count, 0, MAX_GRANTS));
    }

    public int maxConnections() {
        return maxConnections;
    }

    public Settings maxConnections(int count) {
        return with(copy -> copy.maxConnections = within("maxConnections", count, 1, Integer.MAX_VALUE));
    }

    public int maxHandshakes() {
        return maxHandshakes;
    }

    public Settings maxHandshakes(int count) {
        return with(copy -> copy.maxHandshakes = within("maxHandshakes", count, 1, Integer.MAX_VALUE));
    }

    /** Returns whether its connections carry a stream of bytes, in place of a socket. */
    public boolean isByteStream() {
        return isByteStream;
    }

    public Settings forByteStreams() {
        return with(copy -> copy.isByteStream = true);
    }

    NetworkPath path() {
        return path;
    }

    public Settings trafficClass(int value) {
        return with(copy ->
                copy.path = new NetworkPath(within("trafficClass", value, 0, 255), path.ackTimeout(), path.source()));
    }

    public Settings ackTimeout(Duration value) {
        if (value.compareTo(MIN_ACK_TIMEOUT) < 0 || value.compareTo(MAX_ACK_TIMEOUT) > 0) {
            throw new InvalidArgumentException(
                    "ackTimeout cannot be " + value + ". Give from 10 microseconds to a minute.");
        }
        return with(copy -> copy.path = new NetworkPath(path.trafficClass(), value, path.source()));
    }

    public Settings sourceAddress(String value) {
        InetAddress source = NameResolver.parse(value.strip().replaceAll("^\\[|]$", ""))
                .orElseThrow(() -> new InvalidArgumentException(
                        "sourceAddress must be an IP address of one of this host's RDMA devices, with no port."));
        return with(
                copy -> copy.path = new NetworkPath(path.trafficClass(), path.ackTimeout(), source.getHostAddress()));
    }

    public Optional<Secret> secret() {
        return Optional.ofNullable(secret);
    }

    public Settings secret(byte[] bytes) {
        return with(copy -> copy.secret = new Secret(bytes));
    }

    public TlsSettings tls() {
        return tls;
    }

    public Settings tls(TlsSettings value) {
        return with(copy -> copy.tls = value);
    }

    /** Throws if these promise a check that an endpoint, which has no handshake of ours, would not make. */
    public void checkSuitsEndpoints() {
        tls.check();
        if (tls.isOn()) {
            throw new InvalidArgumentException("An endpoint has no TLS. Leave out secure, or use a Connection.");
        }
        if (secret != null) {
            throw new InvalidArgumentException(
                    "An endpoint cannot prove a secret. Leave it out, and check the private data yourself.");
        }
    }

    /** Returns the options of a queue pair that carries a connection. */
    public QueuePairOptions connectionOptions() {
        return options(QueuePairChannel.depths(queueDepth(), !hasQueueDepth()));
    }

    /** Returns the options of a queue pair that is an endpoint. */
    public QueuePairOptions endpointOptions() {
        return options(QueueDepths.bare(queueDepth(), queueDepth()));
    }

    public QueuePairOptions options(QueueDepths depths) {
        return new QueuePairOptions(depths, connectTimeout, path, maxPendingOperations, group);
    }
}
