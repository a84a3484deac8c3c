package io.reactorrdma.internal.stream;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.connection.Connection;
import io.reactorrdma.endpoint.Address;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.error.ConnectFailedException;
import io.reactorrdma.internal.bootstrap.PollerGroup;
import io.reactorrdma.internal.bootstrap.Settings;
import io.reactorrdma.internal.bootstrap.StreamRoutes;
import io.reactorrdma.internal.jni.NativeLibrary;
import io.reactorrdma.internal.reactive.ClientConnect;
import io.reactorrdma.internal.reactive.ConnectionSetup;
import io.reactorrdma.internal.reactive.DefaultConnection;
import io.reactorrdma.internal.reactive.PollerScheduler;
import io.reactorrdma.internal.reactive.Recorder;
import io.reactorrdma.internal.transport.Addresses;
import io.reactorrdma.internal.transport.queuepair.PollerContext;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;
import reactor.util.Logger;
import reactor.util.Loggers;

/** Gets byte streams to the servers behind TCP addresses. Any thread. */
public final class StreamConnector {
    private static final Logger LOG = Loggers.getLogger(StreamConnector.class);
    /**
     * Verbs gets just under 200 ms. They are counted in beats, so that opening our own device is not held against a
     * peer.
     */
    private static final Duration BEAT = Duration.ofMillis(19);

    private static final int BEATS = 10;
    /** The caller has a timeout of its own. */
    private static final Duration NAMED_TIMEOUT = Duration.ofDays(1);

    private static final int MAX_TOLD = 1024;

    private final PollerGroup pollers;
    private final Recorder recorder;
    private final StreamRoutes routes;
    private final SilentHosts silent = new SilentHosts(System::nanoTime);
    /** The servers of which the log has said why they are on TCP. */
    private final Set<InetSocketAddress> told = ConcurrentHashMap.newKeySet();

    private record Way(Address address, InetSocketAddress local, Settings settings) {}

    public StreamConnector(PollerGroup pollers, Recorder recorder, StreamRoutes routes) {
        this.pollers = pollers;
        this.recorder = recorder;
        this.routes = routes;
    }

    /**
     * Emits a stream on that poller; or fails there with the reason, and then {@code socket} can still connect.
     *
     * @param socket has the options, and is bound if there is something to try
     * @param named the only address to try, or null to look for one
     */
    public Mono<ByteStream> connect(
            PollerContext on, SocketChannel socket, InetSocketAddress server, @Nullable Address named) {
        if (named == null && !NativeLibrary.isAvailable()) {
            return Mono.<ByteStream>error(new ConnectFailedException("There is no native code."))
                    .publishOn(new PollerScheduler(on.poller()));
        }
        InetSocketAddress remote = StreamRoutes.toDial(server);
        return Mono.fromCallable(() -> find(socket, remote, named))
                .subscribeOn(Schedulers.fromExecutor(pollers.memoryManager().worker()))
                .publishOn(new PollerScheduler(on.poller()))
                .flatMap(way -> {
                    Mono<Connection> connect = ClientConnect.of(
                            new ConnectionSetup(pollers, way.settings, recorder),
                            () -> on,
                            way.address,
                            new StreamEnds(way.local, remote.getAddress()).toMetadata());
                    return (named != null || Addresses.isShm(way.address)
                                    ? connect
                                    : briefly(connect, on, remote.getAddress()))
                            .map(connection -> new ByteStream((DefaultConnection) connection, on, way.local, remote));
                });
    }

    /** Blocks. */
    private Way find(SocketChannel socket, InetSocketAddress remote, @Nullable Address named) throws IOException {
        InetSocketAddress bound = (InetSocketAddress) socket.getLocalAddress();
        boolean hasSource = bound != null && !bound.getAddress().isAnyLocalAddress();
        InetAddress source = hasSource ? requireNonNull(bound).getAddress() : StreamRoutes.sourceTowards(remote);
        Address address = named != null ? StreamRoutes.complete(named, remote) : routes.towards(remote, source);
        Settings settings = ByteStream.settings();
        if (named != null) {
            settings = settings.connectTimeout(NAMED_TIMEOUT);
        } else if (!Addresses.isShm(address)) {
            if (silent.contains(remote.getAddress())) {
                throw new ConnectFailedException("It has lately not answered on verbs.");
            }
            settings = settings.sourceAddress(source.getHostAddress());
        }
        int trafficClass = socket.getOption(StandardSocketOptions.IP_TOS);
        if (bound == null) {
            socket.bind(new InetSocketAddress(source, 0));
        }
        return new Way(
                address,
                new InetSocketAddress(source, socket.socket().getLocalPort()),
                trafficClass == 0 ? settings : settings.trafficClass(trafficClass));
    }

    private Mono<Connection> briefly(Mono<Connection> connect, PollerContext on, InetAddress host) {
        Mono<Long> beats = Mono.delay(BEAT, new PollerScheduler(on.poller()))
                .repeat(BEATS - 1)
                .last();
        return connect.doOnNext(connection -> silent.remove(host)).timeout(beats, Mono.error(() -> {
            silent.add(host);
            return new ConnectFailedException("It did not answer on verbs within 200 ms.");
        }));
    }

    /** Counts a client that has connected by TCP instead, and logs why, once for a server. On that poller. */
    public void onFallback(PollerContext on, InetSocketAddress server, Throwable why) {
        on.counters(Transport.TCP).fallbacks++;
        if (told.size() >= MAX_TOLD) {
            told.clear();
        }
        if (NativeLibrary.isAvailable() && told.add(server)) { // Else one line has said it for all.
            on.fallbacks().log(LOG::info, "The channel to " + server + " fell back to tcp. " + why.getMessage());
        }
    }
}
