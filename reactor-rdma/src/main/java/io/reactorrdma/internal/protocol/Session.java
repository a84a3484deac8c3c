package io.reactorrdma.internal.protocol;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.error.LimitException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.jni.Abilities;
import io.reactorrdma.internal.link.Link;
import io.reactorrdma.internal.link.LinkHandler;
import io.reactorrdma.internal.link.Piece;
import io.reactorrdma.internal.memory.BufferPool;
import io.reactorrdma.internal.memory.MemoryBudget;
import io.reactorrdma.internal.memory.Reclaimer;
import io.reactorrdma.internal.poller.Counters;
import io.reactorrdma.internal.poller.Latch;
import io.reactorrdma.internal.wire.Frames;
import io.reactorrdma.internal.wire.GrantOffer;
import io.reactorrdma.internal.wire.Hello;
import io.reactorrdma.internal.wire.Texts;
import java.nio.ByteBuffer;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The parts of one connection, joined: it hands each frame to its part, and has them send in turn. Poller only. */
final class Session implements LinkHandler, FrameReader.Sink {
    static final String NO_BUDGET =
            "The memoryBudget has no room for another connection. Try later, or raise it or -Xmx.";

    private static final int FIRST_COST = ReceiveWindow.FIRST + Notifications.FIRST_LIMIT * Notifications.COST;

    /** What the two ends say before the connection is the user's. */
    interface Opening {
        /** Takes a frame. Sooner or later it calls {@link Session#open}. */
        void onFrame(Session session, int type, ByteBuffer bytes, int index, int length);

        /** The link has ended before it did. */
        void onFailed(RdmaException cause);
    }

    final Link link;

    /** The operations that both ends have natively. */
    final int abilities;

    /** What of those it can use. */
    final int capabilities;

    final long ourNonce;
    final long peerNonce;
    final Transfers transfers;
    final ControlQueue control;
    final Outbox outbox;
    final Inbox inbox;
    final Notifications notifications;
    final Repliers repliers;
    final Ending ending;
    final LocalGrants localGrants;
    final RemoteGrants remoteGrants;
    final Requester requester;
    final Flushes flushes;
    final MemoryBudget.Account account;
    final Latch ended = new Latch();

    private final BufferCredits credits = new BufferCredits(Receives.COUNT);
    private final ReceiveWindow receiveWindow;
    private final FlowControl flow;
    private final Receives receives;
    private final Landing landing;
    private final Shrinking shrinking;
    private final Supplies supplies;
    private final Heartbeats heartbeats;
    private final FrameReader reader = new FrameReader(this);
    private @Nullable Opening opening;

    Session(Link link, Hello ours, Hello theirs, Opening opening) {
        this.link = link;
        this.opening = opening;
        abilities = ours.abilities() & theirs.abilities();
        capabilities = Abilities.ofConnection(ours.abilities(), theirs.abilities());
        link.queues().onPeersMtu(link, theirs.mtu());
        ourNonce = ours.nonce();
        peerNonce = theirs.nonce();
        int maxMessageSize = Math.min(ours.maxMessageSize(), theirs.maxMessageSize());
        account = link.memories().budget().open();
        receiveWindow = new ReceiveWindow(ours.window(), account, this::onWindowResized);
        SendWindow sendWindow = new SendWindow(theirs.window());
        credits.add(theirs.credits(), theirs.creditShift());
        receives = new Receives(link.queues(), credits, account);
        transfers = new Transfers(link, credits, receiveWindow);
        control = new ControlQueue(link, transfers);
        landing = new Landing(this, link);
        shrinking = new Shrinking(link, receives, landing, control);
        outbox = new Outbox(link, transfers, control, sendWindow, account, maxMessageSize);
        flow = new FlowControl(link, control, receiveWindow, sendWindow);
        inbox = new Inbox(link, receiveWindow, account, outbox);
        notifications = new Notifications(link, control, account);
        repliers = new Repliers(outbox, inbox, notifications);
        ending = new Ending(link, outbox, inbox, control, repliers);
        localGrants = new LocalGrants(Math.min(theirs.maxGrants(), ours.maxGrants()));
        heartbeats = new Heartbeats(link, control);
        supplies = new Supplies(link, localGrants, transfers, control, notifications);
        requester = new Requester(link.queues(), control);
        flushes = new Flushes(link);
        remoteGrants = new RemoteGrants(this, link);
        if (!account.tryTake(MemoryBudget.Use.CONNECTIONS, FIRST_COST)) {
            link.counters().countRefusal(Counters.Refusal.LIMIT);
            throw new LimitException(NO_BUDGET);
        }
        link.setHandler(this);
    }

    private void onWindowResized(int change) {
        control.addLong(Frames.WINDOW_RESIZED, change);
    }

    /** Ends the handshake. */
    LinkedConnection open(Map<String, String> metadata) {
        opening = null;
        link.onEstablished();
        heartbeats.start();
        reader.allowLongFrames();
        return new LinkedConnection(this, metadata);
    }

    @Override
    public boolean checksOperations() {
        return true;
    }

    @Override
    public void onReceived(Piece piece) {
        heartbeats.onHeard();
        if (piece.wasWrite()) {
            Frames.require(opening == null, "it wrote before the connection was open");
            notifications.onArrived(piece.immediate());
        } else {
            onTransfer(requireNonNull(piece.buffer()).bytes, piece.length());
        }
        // A reply goes at once, unless more is about to be dispatched that could be answered in the same transfer.
        if (transfers.isOpen() && link.poller().isOnLastCompletion() && link.isConnected()) {
            transfers.sendOpen();
            link.poller().post();
        }
        receives.onCompleted(piece);
    }

    private void onTransfer(ByteBuffer bytes, int length) {
        Frames.require(length >= Frames.TRANSFER_HEADER, "a transfer is cut short");
        credits.add(Short.toUnsignedInt(bytes.getShort(Frames.CREDITS)), bytes.get(Frames.CREDIT_SHIFT));
        outbox.window().renew(bytes.getInt(Frames.RENEWED));
        boolean busy = (bytes.get(Frames.TRANSFER_FLAGS) & Frames.WANTS_LARGER) != 0 || length > BufferPool.SMALL;
        if (busy && opening == null) {
            shrinking.onBusy();
        }
        reader.read(bytes, Frames.TRANSFER_HEADER, length);
    }

    @Override
    public void onFrame(int type, ByteBuffer bytes, int index, int length) {
        if (opening == null) {
            onOtherFrame(type, bytes, index, length);
        } else if (type < Frames.FIRST_OPTIONAL) {
            opening.onFrame(this, type, bytes, index, length);
        }
    }

    @Override
    public int onMessages(ByteBuffer bytes, int from, int to) {
        Frames.require(opening == null, "it sent a message before the connection was open");
        return inbox.onMessages(bytes, from, to);
    }

    private void onOtherFrame(int type, ByteBuffer bytes, int index, int length) {
        switch (type) {
            case Frames.MESSAGE_START -> onStart(bytes, index, length);
            case Frames.PLACED_START -> onPlaced(true, bytes, index, length);
            case Frames.PLACED_MORE -> onPlaced(false, bytes, index, length);
            case Frames.LANDING -> outbox.placing().onLanding(remoteGrants.get(number(bytes, index, length)));
            case Frames.LANDED -> outbox.placing().onLanded(number(bytes, index, length));
            case Frames.MESSAGE_MORE -> inbox.onMore(bytes, index, length);
            case Frames.MESSAGE_ABANDON -> inbox.onAbandon();
            case Frames.END -> inbox.onEnd(length > 0 && bytes.get(index) != 0);
            case Frames.CLOSE -> ending.onClose(number(bytes, index, length));
            case Frames.FINISHED -> {
                Frames.require(inbox.isWhole(), "it finished before it ended its stream");
                ending.onFinished();
                notifications.end(null);
            }
            case Frames.FINISHED_ACK -> ending.onAcknowledged();
            case Frames.GRANT -> remoteGrants.onGrant(GrantOffer.decode(bytes, index, length));
            case Frames.REVOKE -> remoteGrants.onRevoke(number(bytes, index, length));
            case Frames.REVOKED -> localGrants.get(number(bytes, index, length)).onRevoked();
            case Frames.REQUEST -> supplies.onRequest(bytes, index, length);
            case Frames.ANSWER -> requester.onAnswer(bytes, index, length);
            case Frames.NOTIFICATION_CREDIT -> notifications.onCredits(number(bytes, index, length));
            case Frames.PERSISTED -> requester.onPersisted(bytes, index, length);
            case Frames.WINDOW_WANTED -> flow.onWanted(number(bytes, index, length));
            case Frames.WINDOW_RESIZED -> outbox.window().onResized(number(bytes, index, length));
            case Frames.WINDOW_RETURNED -> receiveWindow.onReturned(number(bytes, index, length));
            case Frames.READ_DATA -> requester.onReadData(bytes, index, length);
            case Frames.SPEND_CREDITS -> transfers.spendCredits();
            case Frames.LANDING_WANTED -> {
                shrinking.onBusy();
                landing.offer();
            }
            case Frames.PING -> heartbeats.onPing();
            case Frames.BYE -> ending.onBye();
            case Frames.STORAGE_FAILED ->
                remoteGrants.onStorageFailed(
                        number(bytes, index, length), Texts.printable(bytes, index + Long.BYTES, length - Long.BYTES));
            default -> Frames.require(type >= Frames.FIRST_OPTIONAL, "it sent a frame of type " + type);
        }
    }

    private void onStart(ByteBuffer bytes, int index, int length) {
        Frames.require(length >= Frames.START_HEADER, "a message's header is cut short");
        int here = length - Frames.START_HEADER;
        inbox.onHeader(bytes, index, here);
        inbox.onFirstPart(bytes, index + Frames.START_HEADER, here);
    }

    private void onPlaced(boolean first, ByteBuffer bytes, int index, int size) {
        int header = first ? Frames.START_HEADER : 0;
        Frames.require(size >= header + Frames.PLACE, "a frame is cut short");
        long position = bytes.getLong(index + header);
        int length = bytes.getInt(index + header + Long.BYTES);
        ByteBuffer placed = landing.bytes(position, length);
        shrinking.onBusy();
        if (first) {
            inbox.onHeader(bytes, index, length);
            // So that the peer writes the next while this one is read.
            if (inbox.consumeIfWanted() && link.isConnected()) {
                transfers.flush();
                link.poller().post();
            }
            inbox.onFirstPart(placed, Landing.indexOf(position), length);
        } else {
            inbox.onMore(placed, Landing.indexOf(position), length);
        }
        control.addLong(Frames.LANDED, position + length);
    }

    private static long number(ByteBuffer bytes, int index, int length) {
        Frames.require(length >= Long.BYTES, "a frame is cut short");
        return bytes.getLong(index);
    }

    @Override
    public void onFlush() {
        outbox.countPacked();
        // The completion of a reply brings us here again.
        if (!transfers.isOpen() || !receives.canWait()) {
            receives.repost();
        }
        if (supplies.drain()) {
            outbox.messages().drain();
        }
        inbox.onFlush();
        flow.onFlush(!outbox.messages().isAllPosted(), outbox.pendingBytes().get());
        ending.advance();
        boolean allSent = control.drain();
        transfers.flush();
        if (allSent) {
            ending.afterFlush();
        }
    }

    @Override
    public void onClosed(RdmaException cause) {
        outbox.countPacked();
        transfers.close();
        receives.close();
        shrinking.close();
        landing.free();
        heartbeats.close();
        outbox.stall().close();
        link.counters().aborted += link.wasConnected() && !ending.isGraceful() ? 1 : 0;
        if (opening != null) {
            opening.onFailed(cause);
        }
        inbox.onClosed(cause);
        notifications.close(cause);
        settleAccount();
        ending.onClosed(cause);
        ended.open(null);
    }

    /** Messages that a server's handler may still take stay in the budget, or clients could come and go without end. */
    private void settleAccount() {
        flow.close();
        account.giveAll(MemoryBudget.Use.BUFFERS);
        if (repliers.hasHandler() && inbox.held() > 0) {
            Reclaimer.register(inbox, account::close);
        } else {
            account.close();
        }
    }
}
