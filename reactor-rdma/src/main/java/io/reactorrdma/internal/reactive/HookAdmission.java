package io.reactorrdma.internal.reactive;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.connection.ConnectRequest;
import io.reactorrdma.endpoint.Address;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.error.LimitException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.bootstrap.FrontDoor;
import io.reactorrdma.internal.loop.LogThrottle;
import io.reactorrdma.internal.loop.SafeRunner;
import io.reactorrdma.internal.protocol.ConnectionParts;
import io.reactorrdma.internal.protocol.ServerHandshaker;
import io.reactorrdma.internal.transport.Channel;
import io.reactorrdma.internal.transport.ChannelContext;
import io.reactorrdma.internal.transport.MessageChannel;
import java.security.cert.X509Certificate;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Publisher;
import reactor.core.Disposable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.util.Logger;
import reactor.util.Loggers;

/** Has a server's {@code admit} hook decide on one client, and logs what becomes of those that are not let in. */
public final class HookAdmission implements ServerHandshaker.Admission {
    private static final Logger LOG = Loggers.getLogger(HookAdmission.class);

    private final ChannelContext context;
    private final MessageChannel channel;
    private final Function<? super ConnectRequest, ? extends Publisher<Void>> hook;
    private final LogThrottle log;
    private final Function<Map<String, String>, FrontDoor.@Nullable Move> mover;
    private final BiConsumer<ConnectionParts, Map<String, String>> onOpen;
    private boolean refused;
    private @Nullable Disposable deciding;

    private record Request(
            Address remoteAddress,
            Transport transport,
            Map<String, String> metadata,
            List<X509Certificate> peerCertificates)
            implements ConnectRequest {
        @Override
        public <T> Mono<T> reject(String reason) {
            return Mono.error(new Rejection(requireNonNull(reason, "reason")));
        }

        /** Without the metadata, which may hold a token. */
        @Override
        public String toString() {
            return "ConnectRequest[" + remoteAddress + "]";
        }
    }

    private static final class Rejection extends RuntimeException {
        private static final long serialVersionUID = 1L;

        Rejection(String reason) {
            super(reason, null, false, false);
        }
    }

    public HookAdmission(
            Channel transport,
            Function<? super ConnectRequest, ? extends Publisher<Void>> hook,
            LogThrottle log,
            Function<Map<String, String>, FrontDoor.@Nullable Move> mover,
            BiConsumer<ConnectionParts, Map<String, String>> onOpen) {
        context = transport.context();
        channel = transport.messages();
        this.mover = mover;
        this.hook = hook;
        this.log = log;
        this.onOpen = onOpen;
    }

    @Override
    public void decide(Map<String, String> metadata, Consumer<@Nullable String> decided) {
        Consumer<Throwable> onError = error -> decided.accept(reasonOf(error));
        try {
            deciding = Flux.defer(() -> hook.apply(
                            new Request(context.peer(), context.transport(), metadata, channel.peerCertificates())))
                    .subscribe(null, onError, () -> decided.accept(null));
        } catch (Throwable fatal) {
            onError.accept(fatal); // Reactor throws a linkage error instead of signalling it
        }
    }

    private String reasonOf(Throwable error) {
        if (error instanceof Rejection) {
            return String.valueOf(error.getMessage());
        }
        log.log(line -> LOG.warn(line, error), "The hook that admits " + context.peer() + " failed");
        return "Its hook failed. See its log.";
    }

    @Override
    public FrontDoor.@Nullable Move offer(Map<String, String> metadata) {
        return mover.apply(metadata);
    }

    @Override
    public void onOpen(ConnectionParts parts, Map<String, String> metadata) {
        onOpen.accept(parts, metadata);
    }

    @Override
    public void onRefused(String reason) {
        refused = true;
        log.log(LOG::info, "Refused the client at " + context.peer() + ". " + reason);
    }

    @Override
    public void onFailed(RdmaException cause) {
        if (deciding != null) {
            SafeRunner.run(deciding::dispose);
        }
        if (!refused && !context.wasClosedByUser()) {
            log.log(
                    cause instanceof LimitException ? LOG::warn : LOG::info,
                    "The client at " + context.peer() + " did not finish connecting. " + cause.getMessage());
        }
    }
}
