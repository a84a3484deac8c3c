package io.reactorrdma.internal.transport.queuepair;

import static io.reactorrdma.internal.transport.Violations.require;
import static java.util.Objects.requireNonNull;

import io.reactorrdma.Listener;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.error.ConnectFailedException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.jni.CapabilityFlags;
import io.reactorrdma.internal.jni.Errno;
import io.reactorrdma.internal.jni.WorkRecords;
import io.reactorrdma.internal.loop.Poller;
import io.reactorrdma.internal.memory.BufferPool;
import io.reactorrdma.internal.memory.MemoryBudget;
import io.reactorrdma.internal.memory.NativeMemory;
import io.reactorrdma.internal.memory.RegionSlice;
import io.reactorrdma.internal.memory.RegisteredBuffer;
import io.reactorrdma.internal.transport.ChannelContext;
import io.reactorrdma.internal.transport.Counters;
import io.reactorrdma.internal.transport.EndpointListener;
import io.reactorrdma.internal.transport.IdleTimer;
import io.reactorrdma.internal.transport.Immediates;
import io.reactorrdma.internal.transport.MessageChannel;
import io.reactorrdma.internal.transport.Operation;
import io.reactorrdma.internal.transport.StallCounter;
import io.reactorrdma.internal.transport.TransportEndpoint;
import io.reactorrdma.internal.transport.WorkRequest;
import java.nio.ByteBuffer;
import java.util.function.IntConsumer;
import org.jspecify.annotations.Nullable;

/**
 * A message channel of sends and posted receives. A packet goes when it is full or when the round of progress ends, so
 * packing needs no timer and adds no delay.
 */
public final class QueuePairChannel implements MessageChannel, Immediates, EndpointListener {
    /** A packet this long is posted at once, so that the peer works on it while we fill the next. */
    private static final int POST_AT_ONCE = 8 << 10;
    /** The share of the send queue. */
    private static final int PACKETS = 16;

    private final TransportEndpoint queuePair;
    private final Poller poller;
    private final ChannelContext context;
    private final WorkQueues queues;

    private final StallCounter stall;
    private final SendSignals signals;
    /** Null unless our receives are shared. */
    private final @Nullable Turns turns;

    private final IntConsumer flags = this::sendFlags;
    private final int receiveCount;
    private final int maxPackets;

    /** None, until the peer has told of its receives. */
    private ReceiveCredits credits = new ReceiveCredits(0, 0);

    private @Nullable Listener listener;
    private @Nullable ReceiveBufferRing receives;

    /** Null until the peer has been let in, and may have large receives. */
    private @Nullable IdleTimer idleTimer;

    private String mtuAdvice = " If only long messages or transfers do this, the MTUs on the path differ.";
    private @Nullable RegisteredBuffer open;
    private int position;
    private int limit;
    private int flagsDue;
    private int creditsToSpend;
    private boolean peersReceivesGrow;
    private SendTurn turn = new SendTurn(false, flags);
    /** Whether the last packet needed a large buffer, or could have used one. */
    private boolean wasLong;

    /** Posts the first receives of a queue pair that is open and yet to connect. */
    QueuePairChannel(
            TransportEndpoint queuePair, WorkQueues queues, Poller poller, @Nullable SharedReceiveQueue shared) {
        this.queuePair = queuePair;
        this.poller = poller;
        context = queuePair.context();
        this.queues = queues;
        stall = new StallCounter(context, queuePair.counters(), Counters.Credit.BUFFERS, () -> true, null);
        turns = shared == null ? null : shared.turns;
        // The first slab of a fork has just enough buffers for its receives and its share of the send queue.
        boolean isFork = queues.domain().isFork();
        boolean isVerbs = context.transport() == Transport.VERBS;
        maxPackets = isVerbs && !isFork ? 2 * PACKETS : PACKETS;
        signals = new SendSignals(context, queues.buffers(), isVerbs ? maxPackets / 2 : 1);
        if (shared == null) {
            receiveCount = ReceiveBufferRing.FIRST_COUNT;
            ReceiveBufferRing.postFirst(queues);
        } else {
            receiveCount = shared.credits();
        }
    }

    /** Returns the depths that a queue pair needs to be a channel. */
    public static QueueDepths depths(int operations, boolean lean) {
        return new QueueDepths(operations, PACKETS, ReceiveBufferRing.MAX_COUNT, lean);
    }

    @Override
    public long parameters() {
        int size = turns == null ? BufferPool.SMALL : SharedReceiveQueue.SHORT_PACKET;
        return PacketHeader.parameters(
                        receiveCount,
                        Integer.numberOfTrailingZeros(size),
                        queues.limits().mtu())
                | (turns == null ? 0 : PacketHeader.SHARED);
    }

    @Override
    public void start(long peerParameters, MemoryBudget.Account account, Listener started) {
        int count = PacketHeader.receivesOf(peerParameters);
        int shift = PacketHeader.shiftOf(peerParameters);
        if (!ReceiveCredits.areSound(count, shift)) {
            throw new ConnectFailedException("The receives in the handshake are out of range. Check the address.");
        }
        credits = new ReceiveCredits(receiveCount, count);
        peersReceivesGrow = (peerParameters & PacketHeader.SHARED) == 0;
        turn = new SendTurn(!peersReceivesGrow, flags);
        credits.add(count, shift);
        compareMtus(queues.limits().mtu(), PacketHeader.mtuOf(peerParameters));
        receives = new ReceiveBufferRing(queues, credits, account);
        listener = started;
        queuePair.setListener(this);
    }

    private void compareMtus(int ours, int theirs) {
        if (theirs != 0 && ours != 0 && theirs != ours) {
            mtuAdvice =
                    " The RoCE MTU is " + ours + " here and " + theirs + " there. Give both interfaces the same MTU.";
            context.warn("Long messages and transfers with " + context.peer() + " may fail." + mtuAdvice);
        }
    }

    private Listener listener() {
        return requireNonNull(listener);
    }

    private ReceiveBufferRing receives() {
        return requireNonNull(receives);
    }

    @Override
    public void onEstablished() {
        idleTimer = new IdleTimer(context, this::onIdle);
        queuePair.onEstablished();
    }

    /** Only the peer can use up the large receives, so it is asked to. */
    private void onIdle() {
        receives().setGrowing(false);
        flagsDue |= PacketHeader.SPEND_CREDITS;
    }

    private void sendFlags(int more) {
        flagsDue |= more;
        context.scheduleProgress();
    }

    /** Returns how long the next packet may be. */
    private int nextSize() {
        return turn.isHeld() ? BufferPool.LARGE : credits.nextSize();
    }

    /** What a few short packets hold, as all of a first window, does not wait. */
    private boolean awaitsTurn(int length) {
        return length > 2 * SharedReceiveQueue.SHORT_PACKET && turn.ask();
    }

    @Override
    public int room(int wanted) {
        return open != null && limit - position >= wanted ? limit - position : findRoom(wanted);
    }

    private int findRoom(int wanted) {
        if (open != null) {
            if (position == PacketHeader.SIZE) {
                return limit - position;
            }
            int length = position;
            post(null, true);
            if (length >= POST_AT_ONCE) {
                poller.natives().post();
            }
        }
        if (!context.isConnected()
                || awaitsTurn(wanted)
                || !queues.hasRoomForPacket(maxPackets)
                || !stall.unless(credits.allowsPacket())) {
            return 0;
        }
        boolean isLong = wasLong || wanted > BufferPool.SMALL - PacketHeader.SIZE;
        open = queues.buffers().acquire(isLong ? nextSize() : BufferPool.SMALL);
        position = PacketHeader.SIZE;
        limit = Math.min(open.capacity(), nextSize());
        context.scheduleProgress();
        return limit - position;
    }

    @Override
    public int claim(int length) {
        int index = position;
        position += length;
        return index;
    }

    @Override
    public ByteBuffer bytes() {
        return requireNonNull(open).bytes;
    }

    @Override
    public void publish() {
        if (open != null) {
            post(null, false);
        }
    }

    @Override
    public void publishNow() {
        if (context.isConnected()) {
            publish();
            poller.natives().post();
        }
    }

    private void post(@Nullable Operation operation, boolean more) {
        RegisteredBuffer buffer = requireNonNull(open);
        open = null;
        creditsToSpend = Math.max(0, creditsToSpend - 1);
        turn.onPacketSent();
        if (more && position > BufferPool.SMALL) {
            turn.ask();
        }
        credits.take();
        credits.repay(buffer.bytes);
        buffer.bytes.put(PacketHeader.FLAGS, (byte) (flagsDue | (more ? PacketHeader.WANTS_LARGER : 0)));
        buffer.bytes.putInt(PacketHeader.RENEWAL, listener().renewal());
        flagsDue = 0;
        wasLong = operation == null
                && (more || position > BufferPool.SMALL || (wasLong && position == PacketHeader.SIZE));
        queues.postPacket(buffer, position, operation);
        if (!signals.next(operation != null)) {
            queues.record().flag(WorkRecords.UNSIGNALLED);
        }
    }

    @Override
    public boolean hasPacketsInFlight() {
        signals.hurry();
        return queues.packetsInFlight() > 0;
    }

    @Override
    public boolean canGather(NativeMemory memory) {
        return !queues.has(CapabilityFlags.ONE_SEGMENT) && !queues.stages(memory);
    }

    @Override
    public boolean prepareToGather(NativeMemory memory, int length) {
        return queues.registration(memory) != 0 && !awaitsTurn(length);
    }

    @Override
    public int roomToGather() {
        return nextSize() - position;
    }

    @Override
    public void publishWith(Operation owner, RegionSlice slice, long offset, int length, boolean more) {
        long registration = queues.registration(slice.memory());
        post(owner, more);
        queues.record().segment(slice.address() + offset, length, registration);
    }

    @Override
    public void attach(int value) {
        queues.record().immediate(value);
    }

    /** A write with immediate takes one of the peer's receives. */
    @Override
    public boolean reserve() {
        publish(); // it is sized for the next receive
        if (!stall.unless(credits.allowsImmediate())) {
            return false;
        }
        credits.take();
        return true;
    }

    @Override
    public void onReceived(WorkRequest work) {
        PostedWork receive = (PostedWork) work;
        if (receive.wasWrite()) {
            listener().onImmediate(receive.immediate().orElse(0));
        } else {
            onPacket(requireNonNull(receive.buffer()).bytes, receive.length());
        }
        // A reply goes at once, unless more is about to be dispatched that could be answered in the same packet.
        if (open != null && poller.natives().isOnLastCompletion()) {
            publishNow();
        }
        if (turns != null) {
            credits.owe(SharedReceiveQueue.SHORT_PACKET);
        } else {
            receives().onCompleted(receive);
        }
    }

    private void onPacket(ByteBuffer bytes, int length) {
        require(length >= PacketHeader.SIZE, "a packet is cut short");
        credits.add(Short.toUnsignedInt(bytes.getShort(PacketHeader.CREDITS)), bytes.get(PacketHeader.CREDIT_SHIFT));
        int received = bytes.get(PacketHeader.FLAGS);
        turn.onFlags(received);
        if (turns != null) {
            turns.onFlags(flags, received);
        }
        if (idleTimer != null && ((received & PacketHeader.WANTS_LARGER) != 0 || length > BufferPool.SMALL)) {
            receives().setGrowing(true);
            idleTimer.onBusy();
        }
        if (idleTimer != null && (received & PacketHeader.SPEND_CREDITS) != 0) {
            creditsToSpend = peersReceivesGrow ? ReceiveBufferRing.MAX_COUNT : 0;
            queues.buffers().trim();
        }
        listener().onPacket(bytes, PacketHeader.SIZE, length, bytes.getInt(PacketHeader.RENEWAL));
    }

    @Override
    public void progress() {
        if (!context.isConnected()) {
            return;
        }
        // The completion of a reply brings us here again.
        if (open == null || !receives().canWait()) {
            receives().repost();
        }
        listener().progress();
        publish();
        turn.endIfRecalled(credits.allowsPacket() && queues.hasRoomForPacket(maxPackets));
        if (credits.isDue() || flagsDue != 0 || signals.isDue()) {
            room(0);
        }
        publish();
        while (creditsToSpend > 0 && room(0) > 0) {
            publish();
        }
    }

    @Override
    public boolean checksOperations() {
        return true;
    }

    @Override
    public String explain(int status) {
        return status == Errno.ETIMEDOUT ? mtuAdvice : "";
    }

    @Override
    public void onClosed(RdmaException cause) {
        if (open != null) {
            queues.buffers().release(open);
            open = null;
        }
        if (turns != null) {
            turns.leave(flags);
        }
        signals.clear();
        receives().close();
        listener().onClosed(cause);
    }
}
