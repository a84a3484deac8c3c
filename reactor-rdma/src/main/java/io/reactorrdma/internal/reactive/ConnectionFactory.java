package io.reactorrdma.internal.reactive;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.endpoint.Address;
import io.reactorrdma.error.ConnectFailedException;
import io.reactorrdma.internal.bootstrap.Settings;
import io.reactorrdma.internal.loop.Watchdog;
import io.reactorrdma.internal.memory.MemoryManager;
import io.reactorrdma.internal.protocol.ConnectionHandler;
import io.reactorrdma.internal.protocol.ConnectionParts;
import io.reactorrdma.internal.protocol.Handshaker;
import io.reactorrdma.internal.protocol.codec.Hello;
import io.reactorrdma.internal.protocol.message.InboundMessage;
import io.reactorrdma.internal.transport.Channel;
import io.reactorrdma.internal.transport.ChannelContext;
import io.reactorrdma.internal.transport.Counters;
import io.reactorrdma.internal.transport.tls.TlsChannel;
import io.reactorrdma.internal.transport.tls.TlsSettings;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.Executor;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;

/**
 * Makes a connection of one channel, whichever transport that is on. The caller exchanges the hellos. Event loop only.
 */
public final class ConnectionFactory {
    private final Settings settings;
    private final MemoryManager memoryManager;
    private final Watchdog watchdog;
    private final Executor handshakers;
    private final Recorder recorder;
    private final ChannelContext context;
    private final FluxInbound<InboundMessage> messages;
    private final FluxInbound<Integer> notifications;

    /** With TLS around it, once the hellos have settled that. */
    private Channel channel;

    private @Nullable Hello ours;

    public ConnectionFactory(
            Channel channel,
            Settings settings,
            MemoryManager memoryManager,
            Watchdog watchdog,
            Executor handshakers,
            Recorder recorder) {
        this.channel = channel;
        this.settings = settings;
        this.memoryManager = memoryManager;
        this.watchdog = watchdog;
        this.handshakers = handshakers;
        this.recorder = recorder;
        context = channel.context();
        messages = new FluxInbound<>(context, "receive()", context::abortForSubscriber);
        notifications = new FluxInbound<>(context, "notifications()", context::abortForSubscriber);
    }

    /** Makes what the peer must be given, with any of {@link Hello#MOVES} and a ticket. It comes first. */
    public byte[] hello(int flags, long ticket) {
        TlsSettings tls = settings.tls();
        int ofTls = !tls.isOn() ? 0 : Hello.TLS | (tls.allowsPlaintext(context.transport()) ? Hello.PLAINTEXT : 0);
        ours = ConnectionHandler.hello(channel, settings, flags | ofTls, ticket);
        return ours.encode();
    }

    /** Goes on as the client of {@code server}, which is the address that the user gave; or throws. */
    public void connect(byte[] serversHello, Address server, Handshaker handshaker) {
        Hello theirs;
        try {
            theirs = Hello.decode(serversHello);
            checkAlike(theirs, Hello.TLS, false, "TLS. Call secure on both ends.");
        } catch (ConnectFailedException e) {
            throw new ConnectFailedException("Cannot connect to " + context.peer() + ". " + e.getMessage());
        }
        start(theirs, server, any -> handshaker);
    }

    /** Goes on as the server, or throws what the client is to be told. */
    public void accept(Hello theirs, Function<Channel, Handshaker> handshaker) {
        if (theirs.has(Hello.BYTE_STREAM) != settings.isByteStream()) {
            throw new ConnectFailedException(
                    "One end is a Netty channel, and the other a Connection. Check the address.");
        }
        checkAlike(theirs, Hello.TLS, true, "TLS. Call secure on both ends.");
        checkAlike(theirs, Hello.SECRET, true, "a secret. Give both ends the same one.");
        start(theirs, null, handshaker);
    }

    private void checkAlike(Hello theirs, int flag, boolean isServer, String what) {
        if (theirs.has(flag) != requireNonNull(ours).has(flag)) {
            if (isServer) {
                channel.counters().countRefusal(flag == Hello.TLS ? Counters.Refusal.TLS : Counters.Refusal.SECRET);
            }
            throw new ConnectFailedException(
                    "Only the " + (theirs.has(flag) == isServer ? "client" : "server") + " has " + what);
        }
    }

    private void start(Hello theirs, @Nullable Address server, Function<Channel, Handshaker> handshaker) {
        Hello said = requireNonNull(ours);
        if (said.has(Hello.TLS)) {
            boolean plaintext = said.has(Hello.PLAINTEXT) && theirs.has(Hello.PLAINTEXT);
            channel = TlsChannel.wrap(
                    channel,
                    settings.tls(),
                    new TlsChannel.Terms(server, said.encode(), theirs.encode(), plaintext),
                    handshakers);
        }
        Hello possible = said.limitedTo(channel.remoteMemory().capabilities().verbs());
        new ConnectionHandler(channel, settings, memoryManager, possible, theirs, messages, notifications)
                .start(handshaker.apply(channel));
    }

    /** Takes what a handshake has opened. */
    public DefaultConnection connectionOf(ConnectionParts parts, Map<String, String> metadata) {
        DefaultConnection connection = new DefaultConnection(
                channel,
                parts,
                messages,
                notifications,
                metadata,
                recorder,
                guard(watchdog, settings.closeTimeout(), context));
        recorder.onConnection(connection);
        return connection;
    }

    /** Static, so that a connection does not keep its factory. */
    private static UnaryOperator<Mono<Void>> guard(Watchdog watchdog, Duration timeout, ChannelContext context) {
        return closing -> watchdog.guard(closing, timeout, context::isBlocked);
    }
}
