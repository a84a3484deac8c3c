package io.reactorrdma.simulation;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.reactorrdma.Listener;
import io.reactorrdma.endpoint.Address;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.internal.loop.EventLoop;
import io.reactorrdma.internal.memory.MemoryBudget;
import io.reactorrdma.internal.memory.NativeMemory;
import io.reactorrdma.internal.memory.RegionSlice;
import io.reactorrdma.internal.protocol.codec.Frames;
import io.reactorrdma.internal.transport.Channel;
import io.reactorrdma.internal.transport.ChannelContext;
import io.reactorrdma.internal.transport.ChannelErrors;
import io.reactorrdma.internal.transport.Counters;
import io.reactorrdma.internal.transport.MessageChannel;
import io.reactorrdma.internal.transport.Operation;
import io.reactorrdma.internal.transport.PendingOperations;
import io.reactorrdma.internal.transport.TransportCapabilities.Feature;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/**
 * One end of a channel in memory. Nothing moves until the simulation moves it, and every step first runs {@link
 * #beforeStep}, which may throw.
 */
final class MemoryTransport implements MessageChannel, ChannelContext.Driver {
    final ChannelContext context;
    final Channel channel;
    final Wire wire;
    final Profile profile;

    /** The types of the frames that it has published. */
    final List<Integer> sentFrames = new ArrayList<>();

    Runnable beforeStep = () -> {};
    MemoryTransport peer;

    /** Counts all that it has posted. */
    int posts;

    private final PendingOperations operations;
    private final MemoryDevice device;
    private final ByteBuffer packet;
    private final ArrayDeque<Runnable> arrivals = new ArrayDeque<>();
    private Listener listener;
    private int position = -1;
    private int packetsInFlight;
    private boolean down;

    MemoryTransport(EventLoop loop, String peerName, Profile profile, Consumer<String> onMisuse) {
        this.profile = profile;
        context = new ChannelContext(loop, Transport.SHM, Address.parse("shm://" + peerName), this);
        operations = new PendingOperations(context, 1 << 16);
        wire = new Wire(profile);
        device = new MemoryDevice(
                profile,
                new MemoryDevice.Port() {
                    @Override
                    public void post(Verb verb, Consumer<MemoryDevice> atPeer) {
                        beforeStep.run();
                        transmit(verb, () -> atPeer.accept(peer.device));
                    }

                    @Override
                    public void complete(Runnable completion) {
                        arrive(completion);
                    }

                    @Override
                    public void notifyListener(int immediate) {
                        arrive(() -> listener.onImmediate(immediate));
                    }

                    @Override
                    public void step() {
                        beforeStep.run();
                    }
                },
                onMisuse);
        packet = ByteBuffer.allocate(profile.packetSize()).order(LITTLE_ENDIAN);
        channel = new Channel(context, operations, this, device, new Counters());
    }

    private void transmit(Verb verb, Runnable arrive) {
        posts++;
        if (!down) {
            wire.add(verb, () -> {
                if (!peer.down) {
                    arrive.run();
                }
            });
        }
    }

    private void arrive(Runnable event) {
        if (!down) {
            arrivals.add(event);
        }
    }

    boolean hasArrivals() {
        return !arrivals.isEmpty();
    }

    /** On the loop: dispatches up to so many completions and packets. */
    void poll(int limit) {
        for (int i = 0; i < limit && hasArrivals(); i++) {
            Runnable event = arrivals.remove();
            if (!context.isStopping()) {
                context.scheduleProgress();
                try {
                    beforeStep.run();
                    event.run();
                } catch (Throwable e) {
                    context.abortOn(e);
                }
            }
        }
    }

    /** Loses what is on the wire from here, and tells this end behind what it has already. */
    void cut() {
        arrive(() -> context.drainThenAbort(ChannelErrors.ended(context.peer(), "was cut")));
        down = true;
        wire.clear();
    }

    @Override
    public void progress() {
        if (context.isConnected()) {
            listener.progress();
        }
    }

    @Override
    public boolean isDrained() {
        return !hasArrivals();
    }

    @Override
    public void tearDown() {
        down = true;
        wire.clear();
        wire.add(Verb.SEND, peer::cut);
        beforeStep.run();
        operations.endAll(true);
        beforeStep.run();
        listener.onClosed(context.cause());
    }

    @Override
    public long parameters() {
        return 0;
    }

    @Override
    public void start(long peerParameters, MemoryBudget.Account account, Listener started) {
        listener = started;
    }

    @Override
    public void onEstablished() {}

    @Override
    public int room(int wanted) {
        beforeStep.run();
        if (position > 0 && packet.capacity() - position < wanted) {
            publish();
        }
        if (position < 0) {
            if (!context.isConnected() || packetsInFlight >= profile.depth()) {
                return 0;
            }
            position = 0;
            context.scheduleProgress();
        }
        return packet.capacity() - position;
    }

    @Override
    public int claim(int length) {
        position += length;
        return position - length;
    }

    @Override
    public ByteBuffer bytes() {
        return packet;
    }

    @Override
    public void publish() {
        if (position >= 0) {
            publishWith(null, null, 0, 0, false);
        }
    }

    @Override
    public void publishNow() {
        publish();
    }

    /** The slice is read as late as a device may read it. */
    @Override
    public void publishWith(Operation owner, RegionSlice slice, long offset, int length, boolean more) {
        int own = position;
        ByteBuffer whole =
                ByteBuffer.allocate(own + length).order(LITTLE_ENDIAN).put(0, packet, 0, own);
        int renewal = listener.renewal();
        position = -1;
        packetsInFlight++;
        for (int index = 0; index < own; index += Frames.HEADER + Frames.length(whole.getInt(index))) {
            sentFrames.add(Frames.type(whole.getInt(index)));
        }
        if (owner != null) {
            owner.onWorkPosted(true);
        }
        Runnable completion = () -> {
            packetsInFlight--;
            if (owner != null) {
                owner.afterWork();
            }
        };
        boolean buffered = owner == null && profile.has(Feature.BUFFERS_SENDS);
        if (buffered) {
            arrive(completion);
        }
        transmit(Verb.SEND, () -> {
            if (slice != null) {
                slice.memory().copyTo(slice.start() + offset, whole, own, length);
            }
            peer.arrive(() -> peer.listener.onPacket(whole, 0, whole.capacity(), renewal));
            if (!buffered) {
                arrive(completion);
            }
        });
    }

    @Override
    public boolean hasPacketsInFlight() {
        return packetsInFlight > 0;
    }

    @Override
    public int longestCopied() {
        return 255;
    }

    @Override
    public boolean canGather(NativeMemory memory) {
        return true;
    }

    @Override
    public boolean prepareToGather(NativeMemory memory, int length) {
        return device.register(memory);
    }

    @Override
    public int roomToGather() {
        return packet.capacity() - position;
    }
}
