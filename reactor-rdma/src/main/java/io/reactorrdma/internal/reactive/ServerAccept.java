package io.reactorrdma.internal.reactive;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.connection.ConnectRequest;
import io.reactorrdma.error.ConnectFailedException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.bootstrap.ConnectionLimiter;
import io.reactorrdma.internal.bootstrap.ConnectionRequest;
import io.reactorrdma.internal.bootstrap.FrontDoor;
import io.reactorrdma.internal.protocol.ConnectionParts;
import io.reactorrdma.internal.protocol.JoiningServerHandshaker;
import io.reactorrdma.internal.protocol.ServerHandshaker;
import io.reactorrdma.internal.protocol.codec.Hello;
import io.reactorrdma.internal.transport.TransportEndpoint;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Publisher;

/** Answers one request for a connection: a new client's, or that of one which is moving to a device. */
public final class ServerAccept {
    private final ConnectionSetup setup;
    private final ConnectionRequest request;
    private final ConnectionLimiter limiter;
    private FrontDoor.@Nullable Move move;

    private ServerAccept(ConnectionSetup setup, ConnectionRequest request, ConnectionLimiter limiter) {
        this.setup = setup;
        this.request = request;
        this.limiter = limiter;
    }

    /** On the request's poller. It hands over the connection if that opens. */
    public static void start(
            ConnectionSetup setup,
            ConnectionRequest request,
            ConnectionLimiter limiter,
            Function<? super ConnectRequest, ? extends Publisher<Void>> hook,
            Consumer<DefaultConnection> onOpen) {
        new ServerAccept(setup, request, limiter).answer(hook, onOpen);
    }

    private void answer(
            Function<? super ConnectRequest, ? extends Publisher<Void>> hook, Consumer<DefaultConnection> onOpen) {
        TransportEndpoint endpoint = request.adopt(setup.settings().connectionOptions(), this::seat, Hello::refusal);
        try {
            Hello theirs = Hello.decode(request.privateData());
            ConnectionFactory factory = setup.factoryOf(endpoint);
            byte[] ours = factory.hello(0, 0);
            BiConsumer<ConnectionParts, Map<String, String>> open =
                    (parts, metadata) -> onOpen.accept(factory.connectionOf(parts, metadata));
            FrontDoor.Move arriving = move;
            FrontDoor door = theirs.has(Hello.MOVES) ? request.frontDoor() : null;
            factory.accept(
                    theirs,
                    channel -> arriving != null
                            ? new JoiningServerHandshaker(arriving, parts -> open.accept(parts, arriving.metadata()))
                            : new ServerHandshaker(
                                    channel,
                                    setup.settings(),
                                    new HookAdmission(
                                            channel,
                                            hook,
                                            limiter.log(),
                                            metadata -> door == null
                                                    ? null
                                                    : door.begin(channel.context(), request.localHost(), metadata),
                                            open)));
            endpoint.accept(ours);
        } catch (RdmaException e) {
            endpoint.reject(Hello.refusal(String.valueOf(e.getMessage())));
            throw e;
        }
    }

    /** A front door's device takes only those who have a ticket, so a stranger costs it no queue pair. */
    private @Nullable String seat(TransportEndpoint endpoint) {
        if (!request.isAtDevice()) {
            return limiter.take(endpoint);
        }
        FrontDoor door = requireNonNull(request.frontDoor());
        try {
            move = door.redeem(Hello.decode(request.privateData()).ticket());
        } catch (ConnectFailedException e) {
            return e.getMessage();
        }
        return move != null
                ? limiter.share(endpoint, move.socket())
                : "Its devices take only clients of its front door. Connect to rdma:// and port "
                        + door.address().port() + " of this host.";
    }
}
