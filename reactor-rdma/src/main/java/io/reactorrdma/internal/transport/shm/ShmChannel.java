package io.reactorrdma.internal.transport.shm;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.Listener;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.loop.PolledRing;
import io.reactorrdma.internal.loop.RingSelector;
import io.reactorrdma.internal.memory.MemoryBudget;
import io.reactorrdma.internal.transport.ChannelContext;
import io.reactorrdma.internal.transport.Counters;
import io.reactorrdma.internal.transport.EndpointListener;
import io.reactorrdma.internal.transport.Immediates;
import io.reactorrdma.internal.transport.MessageChannel;
import io.reactorrdma.internal.transport.StallCounter;
import io.reactorrdma.internal.transport.TransportEndpoint;
import java.nio.ByteBuffer;
import java.util.function.IntSupplier;
import org.jspecify.annotations.Nullable;

/**
 * A message channel on a pair of rings in shared memory. A packet is written where the peer reads it, and takes no
 * credit, no completion and no call to C. It goes when it is full, when it answers one, or when the round of progress
 * ends.
 */
public final class ShmChannel extends PolledRing implements MessageChannel, Immediates, EndpointListener {
    private static final int SHORTEST_ROOM = 500;

    /** A stream is cut into packets of this length, so that the peer works on one while we fill the next. */
    private static final int STREAM_PACKET = 32 << 10;

    /** A message of 1 MiB, with its headers. */
    private static final int LONGEST_PACKET = (1 << 20) + 128;

    /** After this much the other connections get their turn, and the peer its renewal. */
    private static final int BYTES_PER_POLL = 64 << 10;

    private final TransportEndpoint endpoint;
    private final ChannelContext context;
    private final RingSelector selector;
    private final long handle;
    private final HeldRecords held;
    private final StallCounter stall;
    private final Runnable read = this::read;

    private @Nullable Listener listener;
    private MemoryBudget.@Nullable Account account;

    // These three are null unless it is connected.
    private @Nullable SharedRings rings;
    private @Nullable RingReader reader;
    private @Nullable RingWriter writer;

    /** Null until the peer has been let in. */
    private @Nullable RingSizer sizer;

    /** The header that the poll has found, or 0. */
    private long found;

    /** Where the open packet's frames start; 0 if there is none. */
    private int from;

    private int position;
    private int limit;
    private boolean waitsForRoom;

    /** What we have done that the peer may want a doorbell for. */
    private int news;

    /** {@code handle} is the native endpoint, which performs the one-sided work that {@code workInFlight} counts. */
    public ShmChannel(TransportEndpoint endpoint, RingSelector selector, long handle, IntSupplier workInFlight) {
        this.endpoint = endpoint;
        this.selector = selector;
        this.handle = handle;
        context = endpoint.context();
        held = new HeldRecords(workInFlight);
        stall = new StallCounter(context, endpoint.counters(), Counters.Credit.BUFFERS, () -> true, null);
    }

    @Override
    public long parameters() {
        return 0;
    }

    @Override
    public void start(long peerParameters, MemoryBudget.Account charged, Listener started) {
        account = charged;
        listener = started;
        endpoint.setListener(this);
        if (context.wasConnected()) {
            map();
        }
    }

    @Override
    public void onConnected(byte[] privateData) {
        map();
    }

    private void map() {
        SharedRings shared = new SharedRings(handle);
        rings = shared;
        reader = new RingReader(shared.bytes, shared.ours, shared.theirs);
        writer = new RingWriter(shared.bytes, shared.ours, shared.theirs, held);
        selector.add(this);
    }

    private Listener listener() {
        return requireNonNull(listener);
    }

    private SharedRings rings() {
        return requireNonNull(rings);
    }

    private RingReader reader() {
        return requireNonNull(reader);
    }

    private RingWriter writer() {
        return requireNonNull(writer);
    }

    @Override
    public void onEstablished() {
        sizer = new RingSizer(context, rings(), writer(), requireNonNull(account), this::publish);
        endpoint.onEstablished();
    }

    @Override
    public int room(int wanted) {
        return from != 0 && limit - position >= wanted ? limit - position : open(wanted);
    }

    private int open(int wanted) {
        if (from != 0 && position > from) {
            if (sizer != null) {
                sizer.onBusy();
            }
            publishNow();
        }
        // An empty one may have been opened only for its renewal, which the protocol asks for again.
        from = 0;
        if (!context.isConnected() || !hasRoom(Math.max(wanted, SHORTEST_ROOM))) {
            return 0;
        }
        from = writer().position();
        position = from;
        limit = from + Math.min(writer().room(), Math.max(wanted, STREAM_PACKET));
        context.scheduleProgress();
        return limit - position;
    }

    private boolean hasRoom(int wanted) {
        return !held.isFull() && (writer().room() >= wanted || makeRoom(wanted)) && !held.isFull();
    }

    private boolean makeRoom(int wanted) {
        RingWriter ring = writer();
        news |= RingLayout.WAKE_ON_RECORD;
        boolean fits = wanted <= RingSizer.longestIn(ring.capacity()) && ring.makeRoom(wanted);
        if (!fits) {
            if (sizer != null) {
                sizer.grow(wanted);
            }
            fits = ring.makeRoom(Math.min(wanted, RingSizer.longestIn(ring.capacity())));
        }
        if (!stall.unless(fits)) {
            ring.wrap();
            waitsForRoom = true;
            wakePeer();
        }
        return fits;
    }

    @Override
    public int claim(int length) {
        position += length;
        return position - length;
    }

    @Override
    public ByteBuffer bytes() {
        return rings().bytes;
    }

    @Override
    public void publish() {
        if (from != 0) {
            int length = position - from;
            from = 0;
            writer().append(RingLayout.PACKET, length, listener().renewal());
            news |= RingLayout.WAKE_ON_RECORD;
            if (length > RingWriter.FIRST_CAPACITY && sizer != null) {
                sizer.onBusy();
            }
        }
    }

    @Override
    public void publishNow() {
        publish();
        wakePeer();
    }

    private void wakePeer() {
        if (news != 0 && !context.isStopping()) {
            rings().wakePeer(news);
            news = 0;
            selector.add(this); // for the answer
        }
    }

    @Override
    public boolean hasPacketsInFlight() {
        return !held.isEmpty();
    }

    @Override
    public int longestPacket() {
        return LONGEST_PACKET;
    }

    @Override
    public boolean reserve() {
        publish();
        return hasRoom(0);
    }

    @Override
    public void attach(int value) {
        writer().append(RingLayout.IMMEDIATE, 0, value);
    }

    @Override
    public void onWorkCompleted() {
        if (held.onCompletion(rings().bytes)) {
            news |= RingLayout.WAKE_ON_RECORD;
        }
    }

    @Override
    protected boolean poll() {
        found = reader().peek();
        if ((found == 0 && !hasNewRoom()) || context.isStopping()) {
            return false;
        }
        context.handle(read);
        return true;
    }

    private boolean hasNewRoom() {
        return waitsForRoom && writer().hasPeerAdvanced();
    }

    /** Whoever still lacks room says so again in the round of progress. */
    private void read() {
        waitsForRoom = false;
        RingReader ring = reader();
        int left = BYTES_PER_POLL;
        for (long header = found; header != 0 && left > 0 && !context.isStopping(); header = ring.peek()) {
            left -= ring.deliver(header, listener());
            publish();
            ring.release();
            news |= RingLayout.WAKE_ON_ROOM;
        }
    }

    @Override
    protected boolean arm() {
        if (context.isStopping()) {
            return true;
        }
        rings().arm(RingLayout.WAKE_ON_RECORD | (waitsForRoom ? RingLayout.WAKE_ON_ROOM : 0));
        return reader().peek() == 0 && !hasNewRoom();
    }

    @Override
    protected void disarm() {
        if (!context.isStopping()) {
            rings().disarm();
        }
    }

    @Override
    public void onDoorbell() {
        if (writer != null) {
            selector.add(this);
        }
    }

    @Override
    public boolean isDrained() {
        onDoorbell();
        return writer == null || reader().peek() == 0;
    }

    @Override
    public void progress() {
        if (!context.isConnected()) {
            return;
        }
        listener().progress();
        publish();
        // Now, and not when the next reply is waiting for it.
        RingWriter ring = writer();
        if (ring.room() < SHORTEST_ROOM && !waitsForRoom) {
            ring.makeRoom(SHORTEST_ROOM);
            news |= RingLayout.WAKE_ON_RECORD;
        }
        wakePeer();
    }

    @Override
    public boolean checksOperations() {
        return true;
    }

    @Override
    public void onClosed(RdmaException cause) {
        selector.remove(this);
        from = 0;
        reader = null;
        writer = null;
        sizer = null;
        rings = null;
        listener().onClosed(cause);
    }
}
