package io.reactorrdma.internal.protocol;

import io.reactorrdma.connection.ConnectRequest;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.endpoint.Address;
import io.reactorrdma.error.ConnectFailedException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.jni.Abilities;
import io.reactorrdma.internal.link.Acceptor;
import io.reactorrdma.internal.link.Link;
import io.reactorrdma.internal.link.Queues;
import io.reactorrdma.internal.link.Seats;
import io.reactorrdma.internal.link.Settings;
import io.reactorrdma.internal.link.Stations;
import io.reactorrdma.internal.poller.Counters;
import io.reactorrdma.internal.reactive.Call;
import io.reactorrdma.internal.wire.Frames;
import io.reactorrdma.internal.wire.Hello;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Consumer;
import java.util.function.Function;
import org.reactivestreams.Publisher;
import reactor.core.publisher.Mono;

/**
 * Makes connections. The hellos travel as private data; in the rest of the handshake the client goes first, as iWARP
 * requires.
 */
public final class Connections {
    private Connections() {}

    static Queues.Depths depths(Settings settings) {
        return new Queues.Depths(settings.queueDepth(), Receives.COUNT, Receives.COUNT);
    }

    /** Posts the first receives, and returns the hello that tells of them. */
    static Hello prepare(Link link) {
        Receives.postFirst(link.queues());
        return new Hello(
                link.queues().abilities() & Abilities.OPERATIONS,
                Receives.COUNT,
                Receives.FIRST_SHIFT,
                link.settings().receiveWindow() + Frames.MESSAGE_COST, // so that one message can fill it
                link.settings().maxMessageSize(),
                link.settings().maxGrants(),
                link.queues().limits().mtu(),
                ThreadLocalRandom.current().nextLong(),
                link.settings().secret().isPresent());
    }

    /** Makes a new connection for each subscriber. */
    public static Mono<Connection> connect(
            Stations stations, Address address, Settings settings, Map<String, String> metadata) {
        return Call.mono(subscriber -> new ClientHandshake(subscriber, stations.next(), address, settings, metadata));
    }

    /** Answers a request, on its poller, and hands over the connection if it opens. */
    public static void accept(
            Acceptor.Request request,
            Settings settings,
            Seats seats,
            Function<? super ConnectRequest, ? extends Publisher<Void>> hook,
            Consumer<LinkedConnection> onOpen) {
        Link link = request.adopt(settings, depths(settings), seats, Hello::refusal);
        try {
            Hello theirs = Hello.decode(request.privateData());
            if (theirs.hasSecret() != settings.secret().isPresent()) {
                link.counters().countRefusal(Counters.Refusal.SECRET);
                throw new ConnectFailedException("Only the " + (theirs.hasSecret() ? "client" : "server")
                        + " has a secret. Give both ends the same one.");
            }
            Hello ours = prepare(link);
            new Session(link, ours, theirs, new ServerHandshake(link, hook, onOpen, seats.log()))
                    .link.accept(ours.encode());
        } catch (RdmaException e) {
            link.reject(Hello.refusal(String.valueOf(e.getMessage())));
            throw e;
        }
    }
}
