package io.reactorrdma.internal.reactive;

import io.reactorrdma.connection.ConnectRequest;
import io.reactorrdma.error.ConnectFailedException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.bootstrap.Settings;
import io.reactorrdma.internal.loop.LogThrottle;
import io.reactorrdma.internal.loop.Watchdog;
import io.reactorrdma.internal.memory.MemoryManager;
import io.reactorrdma.internal.protocol.ClientHandshaker;
import io.reactorrdma.internal.protocol.ConnectionHandler;
import io.reactorrdma.internal.protocol.ConnectionParts;
import io.reactorrdma.internal.protocol.Handshaker;
import io.reactorrdma.internal.protocol.ServerHandshaker;
import io.reactorrdma.internal.protocol.codec.Hello;
import io.reactorrdma.internal.protocol.message.InboundMessage;
import io.reactorrdma.internal.transport.Channel;
import io.reactorrdma.internal.transport.ChannelContext;
import io.reactorrdma.internal.transport.Counters;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Function;
import org.reactivestreams.Publisher;

/**
 * Makes a connection of one channel, whichever transport that is on. The caller exchanges the hellos. Event loop only.
 */
public final class ConnectionFactory {
    private final Channel channel;
    private final ChannelContext context;
    private final Settings settings;
    private final MemoryManager memoryManager;
    private final Watchdog watchdog;
    private final Recorder recorder;
    private final Hello ours;
    private final FluxInbound<InboundMessage> messages;
    private final FluxInbound<Integer> notifications;

    public ConnectionFactory(
            Channel channel, Settings settings, MemoryManager memoryManager, Watchdog watchdog, Recorder recorder) {
        this.channel = channel;
        this.settings = settings;
        this.memoryManager = memoryManager;
        this.watchdog = watchdog;
        this.recorder = recorder;
        context = channel.context();
        ours = ConnectionHandler.hello(channel, settings);
        messages = new FluxInbound<>(context, "receive()", context::abortForSubscriber);
        notifications = new FluxInbound<>(context, "notifications()", context::abortForSubscriber);
    }

    /** Returns what the peer must be given. */
    public byte[] hello() {
        return ours.encode();
    }

    /** Goes on as the client, or throws. One of the two consumers is called. */
    public void connect(
            byte[] serversHello,
            Map<String, String> metadata,
            Consumer<? super DefaultConnection> onOpen,
            Consumer<RdmaException> onFailed) {
        Hello theirs;
        try {
            theirs = Hello.decode(serversHello);
        } catch (ConnectFailedException e) {
            throw new ConnectFailedException("Cannot connect to " + context.peer() + ". " + e.getMessage());
        }
        start(
                theirs,
                new ClientHandshaker(
                        context.peer(),
                        settings,
                        metadata,
                        parts -> onOpen.accept(connectionOf(parts, metadata)),
                        onFailed));
    }

    /** Goes on as the server, or throws what the client is to be told. It hands over the connection if that opens. */
    public void accept(
            byte[] clientsHello,
            Function<? super ConnectRequest, ? extends Publisher<Void>> hook,
            LogThrottle log,
            Consumer<? super DefaultConnection> onOpen) {
        Hello theirs = Hello.decode(clientsHello);
        if (theirs.hasSecret() != ours.hasSecret()) {
            channel.counters().countRefusal(Counters.Refusal.SECRET);
            throw new ConnectFailedException("Only the " + (theirs.hasSecret() ? "client" : "server")
                    + " has a secret. Give both ends the same one.");
        }
        HookAdmission admission = new HookAdmission(
                context, hook, log, (parts, metadata) -> onOpen.accept(connectionOf(parts, metadata)));
        start(theirs, new ServerHandshaker(channel, settings, admission));
    }

    private void start(Hello theirs, Handshaker handshaker) {
        new ConnectionHandler(channel, settings, memoryManager, ours, theirs, messages, notifications)
                .start(handshaker);
    }

    private DefaultConnection connectionOf(ConnectionParts parts, Map<String, String> metadata) {
        DefaultConnection connection = new DefaultConnection(
                channel,
                parts,
                messages,
                notifications,
                metadata,
                recorder,
                closing -> watchdog.guard(closing, settings.closeTimeout(), context::isBlocked));
        recorder.onConnection(connection);
        return connection;
    }
}
