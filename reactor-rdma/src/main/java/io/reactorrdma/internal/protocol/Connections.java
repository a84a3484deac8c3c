package io.reactorrdma.internal.protocol;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.connection.Connection;
import io.reactorrdma.endpoint.Address;
import io.reactorrdma.error.ConnectFailedException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.jni.Abilities;
import io.reactorrdma.internal.link.Acceptor;
import io.reactorrdma.internal.link.Link;
import io.reactorrdma.internal.link.Queues;
import io.reactorrdma.internal.link.Settings;
import io.reactorrdma.internal.link.Station;
import io.reactorrdma.internal.link.Stations;
import io.reactorrdma.internal.reactive.Call;
import io.reactorrdma.internal.reactive.Dialing;
import io.reactorrdma.internal.wire.Frames;
import io.reactorrdma.internal.wire.Hello;
import io.reactorrdma.internal.wire.Metadata;
import io.reactorrdma.internal.wire.Texts;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import reactor.core.CoreSubscriber;
import reactor.core.publisher.Mono;
import reactor.util.Logger;
import reactor.util.Loggers;

/**
 * Makes connections. The hellos travel as private data; then the client sends OPEN with its metadata, and the server
 * answers READY. The client goes first, as iWARP requires.
 */
public final class Connections {
    private static final Logger LOG = Loggers.getLogger(Connections.class);

    private Connections() {}

    private static Queues.Depths depths(Settings settings) {
        return new Queues.Depths(settings.queueDepth(), Receives.COUNT, Receives.COUNT);
    }

    /** Posts the first receives, and returns the hello that tells of them. */
    private static Hello prepare(Link link) {
        Receives.postFirst(link.queues());
        return new Hello(
                Hello.TAGS,
                link.queues().abilities() & Abilities.OPERATIONS,
                Receives.COUNT,
                Receives.FIRST_SHIFT,
                link.settings().receiveWindow() + Frames.MESSAGE_COST, // so that one message can fill it
                link.settings().maxMessageSize(),
                Notifications.LIMIT,
                RemoteGrants.LIMIT,
                ThreadLocalRandom.current().nextLong());
    }

    /** Makes a new connection for each subscriber. */
    public static Mono<Connection> connect(
            Stations stations, Address address, Settings settings, Map<String, String> metadata) {
        return Call.mono(subscriber -> new Client(subscriber, stations.next(), address, settings, metadata));
    }

    /** Answers a request, on its poller, and hands over the connection if it opens. */
    public static void accept(Acceptor.Request request, Settings settings, Consumer<LinkedConnection> onOpen) {
        Link link = request.adopt(settings, depths(settings));
        try {
            Hello theirs = Hello.decode(request.privateData());
            Hello ours = prepare(link);
            new Session(link, ours, theirs, new Server(onOpen)).link.accept(ours.encode());
        } catch (RdmaException e) {
            link.reject(Hello.refusal(String.valueOf(e.getMessage())));
            throw e;
        }
    }

    private record Server(Consumer<LinkedConnection> onOpen) implements Session.Opening {
        @Override
        public boolean onFrame(Session session, int type, ByteBuffer bytes, int index, int length) {
            Frames.require(type == Frames.OPEN, "it did not begin with OPEN");
            LinkedConnection connection = new LinkedConnection(session, Metadata.decode(bytes, index, length));
            session.link.cancelDeadline();
            session.control.add(Frames.READY, 0);
            onOpen.accept(connection);
            return true;
        }

        @Override
        public void onFailed(RdmaException cause) {
            LOG.debug("A client did not finish connecting: {}", cause.getMessage());
        }
    }

    private static final class Client extends Dialing<Connection> implements Session.Opening {
        private final Map<String, String> metadata;
        private @Nullable Hello ours;

        Client(
                CoreSubscriber<? super Connection> subscriber,
                Station station,
                Address address,
                Settings settings,
                Map<String, String> metadata) {
            super(subscriber, station, address, settings, depths(settings));
            this.metadata = metadata;
        }

        @Override
        public void onOpen() {
            ours = Connections.prepare(link());
            link().connect(ours.encode());
        }

        @Override
        public void onConnected(byte[] privateData) {
            Hello theirs;
            try {
                theirs = Hello.decode(privateData);
            } catch (ConnectFailedException e) {
                throw new ConnectFailedException("Cannot connect to " + link().peer() + ". " + e.getMessage());
            }
            new Session(link(), requireNonNull(ours), theirs, this).control.add(Frames.OPEN, Metadata.encode(metadata));
        }

        @Override
        public RdmaException onRejected(byte[] privateData) {
            return refused(Hello.reasonOf(privateData));
        }

        private ConnectFailedException refused(String reason) {
            return new ConnectFailedException("The server at " + link().peer() + " refused the connection. " + reason);
        }

        @Override
        public boolean onFrame(Session session, int type, ByteBuffer bytes, int index, int length) {
            if (type == Frames.REFUSE) {
                throw refused(Texts.printable(bytes, index, length));
            }
            Frames.require(type == Frames.READY, "it did not begin with READY");
            succeed(new LinkedConnection(session, metadata));
            return true;
        }

        @Override
        public void onFailed(RdmaException cause) {
            onClosed(cause);
        }
    }
}
