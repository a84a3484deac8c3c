package io.reactorrdma.internal.transport.tcp;

import static io.reactorrdma.internal.transport.Violations.require;
import static java.util.Objects.requireNonNull;

import io.reactorrdma.Listener;
import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.memory.MemoryBudget;
import io.reactorrdma.internal.memory.NativeMemory;
import io.reactorrdma.internal.memory.RegionSlice;
import io.reactorrdma.internal.transport.ChannelContext;
import io.reactorrdma.internal.transport.EndpointListener;
import io.reactorrdma.internal.transport.MessageChannel;
import io.reactorrdma.internal.transport.Operation;
import io.reactorrdma.internal.transport.PartialInput;
import io.reactorrdma.internal.transport.TransportEndpoint;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A message channel on a socket. A packet is one record, and needs no credit: TCP holds back a sender whose peer does
 * not read. A packet goes when it is full, when the socket has been read, or when the round of progress ends.
 */
final class TcpChannel implements MessageChannel, EndpointListener, Receiver {
    /** Below this, copying a slice costs less than a part of a gathering write does. */
    private static final int GATHER_FROM = 32 << 10;

    /** So that control frames are never far behind. */
    private static final int MAX_GATHERED = 16;

    private final TransportEndpoint endpoint;
    private final ChannelContext context;
    private final SocketBuffers buffers;
    private final RecordWriter writer;
    private final SocketOutput output;
    private final Consumer<MemoryBudget.Account> onStarted;

    /** The packets that end in a slice, until the socket has taken them. */
    private final ArrayDeque<TcpWork> gathered = new ArrayDeque<>(0);

    private @Nullable Listener listener;

    /** A peer that has yet to be let in can make us hold only this much. */
    private int longestPacket = PartialInput.SHORT;

    private @Nullable ByteBuffer open;
    private int position;
    private int limit;

    TcpChannel(
            TransportEndpoint endpoint,
            SocketBuffers buffers,
            RecordWriter writer,
            Consumer<MemoryBudget.Account> onStarted) {
        this.endpoint = endpoint;
        this.buffers = buffers;
        this.writer = writer;
        this.onStarted = onStarted;
        context = endpoint.context();
        output = writer.output();
        writer.oweCredits(Integer.MAX_VALUE);
    }

    @Override
    public long parameters() {
        return 0;
    }

    @Override
    public void start(long peerParameters, MemoryBudget.Account account, Listener started) {
        onStarted.accept(account);
        listener = started;
        endpoint.setListener(this);
    }

    private Listener listener() {
        return requireNonNull(listener);
    }

    @Override
    public void onEstablished() {
        longestPacket = MAX_PACKET;
        endpoint.onEstablished();
    }

    @Override
    public int room(int wanted) {
        return open != null && limit - position >= wanted ? limit - position : findRoom();
    }

    private int findRoom() {
        if (open != null) {
            if (position == Records.HEADER) {
                return limit - position;
            }
            publishNow(); // so that the peer works on it while we fill the next
        }
        if (!context.isConnected() || !writer.hasRoomForPacket() || gathered.size() == MAX_GATHERED) {
            return 0;
        }
        open = buffers.acquire();
        position = Records.HEADER;
        limit = Math.min(open.capacity(), Records.HEADER + longestPacket);
        context.scheduleProgress();
        return limit - position;
    }

    @Override
    public int claim(int length) {
        position += length;
        return position - length;
    }

    @Override
    public ByteBuffer bytes() {
        return requireNonNull(open);
    }

    @Override
    public void publish() {
        if (open != null) {
            post(0);
        }
    }

    @Override
    public void publishNow() {
        publish();
        writer.flush();
    }

    private void post(int following) {
        ByteBuffer packet = bytes();
        Records.putHeader(
                packet,
                0,
                Records.SEND,
                0,
                position - Records.HEADER + following,
                listener().renewal());
        writer.repay();
        output.add(packet, position);
        open = null;
    }

    @Override
    public boolean hasPacketsInFlight() {
        return !output.isEmpty();
    }

    @Override
    public int longestCopied() {
        return GATHER_FROM - 1;
    }

    @Override
    public boolean canGather(NativeMemory memory) {
        return !memory.isMappedFile();
    }

    @Override
    public int roomToGather() {
        return Records.HEADER + longestPacket - position;
    }

    @Override
    public void publishWith(Operation owner, RegionSlice slice, long offset, int length, boolean more) {
        post(length);
        output.gather(slice.memory().view(slice.start() + offset, length), 0);
        TcpWork work = new TcpWork(owner, Verb.SEND, length, null);
        work.end = output.queued();
        gathered.add(work);
    }

    @Override
    public ByteBuffer @Nullable [] onSend(RecordHeader header) {
        require(header.length <= longestPacket, "a packet is too long");
        return null;
    }

    @Override
    public void onPacket(RecordHeader header, ByteBuffer bytes, int index) {
        listener().onPacket(bytes, index, index + header.length, header.value);
    }

    @Override
    public void onPlaced(RecordHeader header) {
        listener().onImmediate(header.value);
    }

    @Override
    public void afterReading() {
        if (listener != null) {
            listener.onHeard();
            publish();
        }
    }

    @Override
    public void progress() {
        if (!context.isConnected()) {
            return;
        }
        listener().progress();
        publishNow();
        while (!gathered.isEmpty() && gathered.element().end <= output.written()) {
            context.scheduleProgress();
            gathered.remove().complete();
        }
    }

    @Override
    public boolean checksOperations() {
        return true;
    }

    @Override
    public void onClosed(RdmaException cause) {
        ByteBuffer unsent = open;
        open = null;
        if (unsent != null) {
            buffers.release(unsent);
        }
        gathered.clear();
        listener().onClosed(cause);
    }
}
