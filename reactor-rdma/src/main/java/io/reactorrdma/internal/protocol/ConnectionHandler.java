package io.reactorrdma.internal.protocol;

import static io.reactorrdma.internal.transport.Violations.require;

import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.error.LimitException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.bootstrap.Settings;
import io.reactorrdma.internal.loop.VoidPromise;
import io.reactorrdma.internal.memory.MemoryBudget;
import io.reactorrdma.internal.memory.MemoryManager;
import io.reactorrdma.internal.protocol.call.CallHandler;
import io.reactorrdma.internal.protocol.codec.ControlQueue;
import io.reactorrdma.internal.protocol.codec.FrameReader;
import io.reactorrdma.internal.protocol.codec.Frames;
import io.reactorrdma.internal.protocol.codec.GrantOffer;
import io.reactorrdma.internal.protocol.codec.Hello;
import io.reactorrdma.internal.protocol.codec.TextCodec;
import io.reactorrdma.internal.protocol.flow.CloseState;
import io.reactorrdma.internal.protocol.flow.FlowControl;
import io.reactorrdma.internal.protocol.flow.ReceiveWindow;
import io.reactorrdma.internal.protocol.flow.SendWindow;
import io.reactorrdma.internal.protocol.message.InboundMessage;
import io.reactorrdma.internal.protocol.message.MessageAssembler;
import io.reactorrdma.internal.protocol.message.OutboundMessageQueue;
import io.reactorrdma.internal.protocol.message.OutboundWriteRing;
import io.reactorrdma.internal.protocol.rma.EmulatedRmaRequester;
import io.reactorrdma.internal.protocol.rma.EmulatedRmaResponder;
import io.reactorrdma.internal.protocol.rma.InboundWriteRing;
import io.reactorrdma.internal.protocol.rma.LocalGrantTable;
import io.reactorrdma.internal.protocol.rma.NotificationFlow;
import io.reactorrdma.internal.protocol.rma.RemoteGrant;
import io.reactorrdma.internal.protocol.rma.RemoteGrantTable;
import io.reactorrdma.internal.protocol.rma.RmaInitiator;
import io.reactorrdma.internal.protocol.rma.RmaPoster;
import io.reactorrdma.internal.transport.Channel;
import io.reactorrdma.internal.transport.ChannelContext;
import io.reactorrdma.internal.transport.Counters;
import io.reactorrdma.internal.transport.Inbound;
import io.reactorrdma.internal.transport.MemoryExposer;
import io.reactorrdma.internal.transport.MessageChannel;
import io.reactorrdma.internal.transport.OperationQueue;
import io.reactorrdma.internal.transport.VerbSet;
import java.nio.ByteBuffer;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/**
 * Joins the parts of one connection: it hands each frame to its part, and has them make progress in turn. Event loop
 * only.
 */
public final class ConnectionHandler implements MessageChannel.Listener, FrameReader.Sink, Handshaker.Host {
    private static final int FIRST_COST = ReceiveWindow.FIRST + NotificationFlow.FIRST_LIMIT * NotificationFlow.COST;

    private final ChannelContext context;
    private final MessageChannel channel;
    private final Counters counters;
    private final long peerParameters;
    private final MemoryBudget.Account account;
    private final FrameReader reader = new FrameReader(this);
    private final ControlQueue control;
    private final CloseState closeState;
    private final ReceiveWindow receiveWindow;
    private final SendWindow sendWindow;
    private final FlowControl flow;
    private final MemoryExposer exposer;
    private final OperationQueue oneSided;
    private final OutboundWriteRing outboundRing;
    private final OutboundMessageQueue outbound;
    private final MessageAssembler assembler;
    private final CallHandler calls;
    private final NotificationFlow notifications;
    private final EmulatedRmaRequester requester;
    private final LocalGrantTable localGrants;
    private final RemoteGrantTable remoteGrants;
    private final EmulatedRmaResponder responder;
    private final InboundWriteRing inboundRing;
    private final HeartbeatMonitor heartbeats;
    private final CloseHandshake closeHandshake;
    private final CloseFollower closeFollower;
    private final ConnectionParts parts;

    /** Null once the connection is open. */
    private @Nullable Handshaker handshaker;

    /** Each part is given only those that are made before it. */
    public ConnectionHandler(
            Channel transport,
            Settings settings,
            MemoryManager memory,
            Hello ours,
            Hello theirs,
            Inbound<InboundMessage> messages,
            Inbound<Integer> immediates) {
        context = transport.context();
        channel = transport.messages();
        counters = transport.counters();
        peerParameters = theirs.channelParameters();
        account = memory.budget().open();
        control = new ControlQueue(context, channel);
        closeState = new CloseState(context);
        receiveWindow = new ReceiveWindow(ours.window(), account, this::onWindowResized);
        sendWindow = new SendWindow(theirs.window());
        flow = new FlowControl(context, control, receiveWindow, sendWindow);

        exposer = new MemoryExposer(context, transport.operations(), counters, transport.remoteMemory(), memory);
        oneSided = transport.operations().newQueue();
        outboundRing = new OutboundWriteRing(transport.remoteMemory());
        OutboundMessageQueue.Limits limits =
                new OutboundMessageQueue.Limits(Math.min(ours.maxMessageSize(), theirs.maxMessageSize()), account);
        outbound = new OutboundMessageQueue(
                transport, memory, closeState, control, sendWindow, outboundRing, oneSided, limits);
        assembler = new MessageAssembler(
                transport, settings, closeState, receiveWindow, memory.budget(), account, outbound, messages);

        calls = new CallHandler(transport, closeState, control, outbound, memory.budget(), account);

        VerbSet shared = ours.verbs().and(theirs.verbs());
        int maxGrants = Math.min(ours.maxGrants(), theirs.maxGrants());
        notifications = new NotificationFlow(transport, control, account, oneSided, immediates);
        requester = new EmulatedRmaRequester(control);
        RmaPoster poster = new RmaPoster(context, transport.remoteMemory(), requester);
        RmaInitiator initiator =
                new RmaInitiator(transport, memory, closeState, control, oneSided, outbound, poster, notifications);
        localGrants = new LocalGrantTable(
                context, control, exposer, closeState, shared, ours.nonce(), maxGrants, settings.revokeTimeout());
        remoteGrants = new RemoteGrantTable(transport, initiator, account, shared, theirs.nonce(), ours.maxGrants());
        responder = new EmulatedRmaResponder(context, localGrants, channel, control, notifications);
        inboundRing = new InboundWriteRing(transport, control, localGrants, assembler, memory, account, shared);

        heartbeats = new HeartbeatMonitor(context, control, poster, settings.heartbeatTimeout());
        HandlerTracker handler = new HandlerTracker(account, assembler);
        ReplyTracker replies = new ReplyTracker(
                settings, closeState, handler, calls.responder(), assembler, notifications, messages, immediates);
        closeHandshake = new CloseHandshake(
                transport, closeState, control, outbound, replies, this::isIdle, settings.closeTimeout());
        closeFollower =
                new CloseFollower(context, closeState, closeHandshake, replies, assembler, exposer, this::isSending);
        parts = new ConnectionParts(
                outbound,
                assembler.tags(),
                calls,
                localGrants,
                remoteGrants,
                initiator,
                closeHandshake,
                closeFollower,
                new CloseReporter(transport, closeHandshake),
                handler,
                nativeVerbs(ours.verbs(), theirs.verbs()),
                new VoidPromise());
    }

    /** Returns what this end says first. */
    public static Hello hello(Channel transport, Settings settings, int flags, long ticket) {
        return new Hello(
                transport.remoteMemory().capabilities().verbs(),
                transport.messages().parameters(),
                settings.receiveWindow() + Frames.MESSAGE_COST, // so that one message can fill it
                settings.maxMessageSize(),
                settings.maxGrants(),
                ThreadLocalRandom.current().nextLong(),
                flags
                        | (settings.secret().isPresent() ? Hello.SECRET : 0)
                        | (settings.isByteStream() ? Hello.BYTE_STREAM : 0),
                ticket);
    }

    /** Returns what both ends have, on memory whose owner can make keys. */
    private static VerbSet nativeVerbs(VerbSet ours, VerbSet theirs) {
        return VerbSet.of(verb -> switch (verb) {
            case SEND, RECEIVE -> true;
            case EXPOSE, REVOKE -> ours.isNative(verb);
            default -> ours.isNative(verb) && theirs.isNative(verb) && theirs.isNative(Verb.EXPOSE);
        });
    }

    /** Takes over the channel, or throws. */
    public void start(Handshaker first) {
        if (!tryCharge(FIRST_COST)) {
            counters.countRefusal(Counters.Refusal.LIMIT);
            throw new LimitException(Handshaker.NO_BUDGET);
        }
        handshaker = first;
        try {
            channel.start(peerParameters, account, this);
        } catch (RuntimeException | Error e) {
            account.close();
            throw e;
        }
        first.start(this);
    }

    @Override
    public void send(int type, byte[] body) {
        control.add(type, body);
    }

    @Override
    public boolean tryCharge(long bytes) {
        return account.tryTake(MemoryBudget.Use.CONNECTIONS, bytes);
    }

    @Override
    public ConnectionParts open() {
        // What follows may travel in another way.
        control.drain();
        channel.publish();
        channel.onEstablished();
        heartbeats.start();
        context.setFarewell(parts.closeReporter()::tellPeer);
        reader.allowLongFrames();
        handshaker = null;
        return parts;
    }

    private void onWindowResized(int change) {
        control.addLong(Frames.WINDOW_RESIZED, change);
    }

    private boolean isSending() {
        return !outbound.isIdle() || !oneSided.isEmpty();
    }

    private boolean isIdle() {
        return !isSending() && exposer.isIdle() && calls.isIdle();
    }

    @Override
    public int renewal() {
        return receiveWindow.renew();
    }

    @Override
    public void onPacket(ByteBuffer bytes, int from, int to, int renewal) {
        heartbeats.onHeard();
        sendWindow.renew(renewal);
        reader.read(bytes, from, to);
    }

    @Override
    public void onHeard() {
        heartbeats.onHeard();
    }

    @Override
    public void onImmediate(int value) {
        require(handshaker == null, "it wrote before the connection was open");
        heartbeats.onHeard();
        notifications.onArrived(value);
    }

    @Override
    public int onMessages(ByteBuffer bytes, int from, int to) {
        require(handshaker == null, "it sent a message before the connection was open");
        return assembler.onMessages(bytes, from, to);
    }

    @Override
    public void onFrame(int type, ByteBuffer bytes, int index, int length) {
        if (handshaker != null) {
            handshaker.onFrame(this, type, bytes, index, length);
            return;
        }
        switch (type) {
            case Frames.MESSAGE_START -> assembler.onStart(bytes, index, length);
            case Frames.MESSAGE_MORE -> assembler.onMore(bytes, index, length);
            case Frames.MESSAGE_ABANDON -> assembler.onAbandon();
            case Frames.WRITTEN_START -> inboundRing.onWritten(true, bytes, index, length);
            case Frames.WRITTEN_MORE -> inboundRing.onWritten(false, bytes, index, length);
            case Frames.WRITE_RING_WANTED -> inboundRing.onWanted(Frames.number(bytes, index, length));
            case Frames.WRITE_RING -> onWriteRing(remoteGrants.get(Frames.number(bytes, index, length)));
            case Frames.WRITE_RING_READ -> outboundRing.onRead(Frames.number(bytes, index, length));
            case Frames.WINDOW_WANTED -> flow.onWanted(Frames.number(bytes, index, length));
            case Frames.WINDOW_RESIZED -> sendWindow.onResized(Frames.number(bytes, index, length));
            case Frames.WINDOW_RETURNED -> receiveWindow.onReturned(Frames.number(bytes, index, length));
            case Frames.GRANT -> remoteGrants.onGrant(GrantOffer.decode(bytes, index, length));
            case Frames.REVOKE -> remoteGrants.onRevoke(Frames.number(bytes, index, length));
            case Frames.REVOKED -> localGrants.onRevoked(Frames.number(bytes, index, length));
            case Frames.STORAGE_FAILED ->
                remoteGrants.onStorageFailed(
                        Frames.number(bytes, index, length),
                        TextCodec.printable(bytes, index + Long.BYTES, length - Long.BYTES));
            case Frames.REQUEST -> responder.onRequest(bytes, index, length);
            case Frames.ANSWER -> requester.onAnswer(bytes, index, length);
            case Frames.READ_DATA -> requester.onReadData(bytes, index, length);
            case Frames.PERSISTED -> requester.onPersisted(bytes, index, length);
            case Frames.NOTIFICATION_CREDIT -> notifications.onCredits(Frames.number(bytes, index, length));
            case Frames.CLOSE -> closeFollower.onClose(Frames.number(bytes, index, length));
            case Frames.END -> {
                closeState.onFrame(CloseState.Event.GOT_END);
                assembler.onEnd(length > 0 && bytes.get(index) != 0);
            }
            case Frames.FINISHED -> {
                closeHandshake.onFinished();
                notifications.end(null);
            }
            case Frames.FINISHED_ACK -> closeState.onFrame(CloseState.Event.GOT_FINISHED_ACK);
            case Frames.BYE -> closeState.onFrame(CloseState.Event.GOT_BYE);
            case Frames.PING -> heartbeats.onPing();
            case Frames.PONG -> {}
            case Frames.ABORT -> parts.closeReporter().onAbort(bytes, index, length);
            default -> calls.onFrame(type, bytes, index, length);
        }
    }

    private void onWriteRing(RemoteGrant grant) {
        outboundRing.onOffer(grant.offer(), () -> !grant.takesNativeWrites());
    }

    /** This order is the connection's scheduler: no step can let an earlier one go on. */
    @Override
    public void progress() {
        // Keys first, since their grants are announced in control frames. Then one-sided work, which a message follows.
        exposer.progress();
        oneSided.drain();
        // Control frames, and the bytes of the peer's emulated reads, go ahead of messages.
        if (responder.drain()) {
            calls.progressIfStarved();
            outbound.progress();
        }
        calls.progress();
        outbound.updateCounters();
        // What has gone, and what waits, decides the windows and the close.
        assembler.progress();
        inboundRing.progress();
        flow.progress(!outbound.isAllWritten(), outbound.pendingBytes());
        closeFollower.progress();
        closeHandshake.progress();
        // Last, what those have queued. A renewal rides in any packet, and in an empty one if it is due.
        boolean allWritten = control.drain();
        if (receiveWindow.isDue()) {
            channel.room(0);
        }
        channel.publish();
        if (allWritten) {
            closeHandshake.afterPublishing();
        }
    }

    @Override
    public void onClosed(RdmaException cause) {
        outbound.updateCounters();
        boolean hasMoved = handshaker != null && handshaker.onClosed(cause);
        counters.aborted += context.wasConnected() && !closeState.isGraceful() && !hasMoved ? 1 : 0;
        assembler.onClosed(cause);
        calls.onClosed();
        inboundRing.free();
        notifications.end(cause);
        receiveWindow.close();
        parts.handler().onClosed();
        closeHandshake.onClosed(cause);
        parts.ended().complete(null);
    }
}
