package io.reactorrdma.internal.transport.queuepair;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.jni.CompletionRecords;
import io.reactorrdma.internal.jni.Errno;
import io.reactorrdma.internal.jni.Natives;
import io.reactorrdma.internal.jni.WorkRecords;
import io.reactorrdma.internal.loop.BlockingExecutor;
import io.reactorrdma.internal.loop.IoHandler;
import io.reactorrdma.internal.loop.Poller;
import io.reactorrdma.internal.memory.BufferPool;
import io.reactorrdma.internal.memory.RegisteredBuffer;
import io.reactorrdma.internal.memory.Slab;
import io.reactorrdma.internal.transport.ChannelContext;
import io.reactorrdma.internal.transport.ChannelErrors;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;

/**
 * Large receives that many connections of one poller draw on. Each is posted again as soon as it has been read. Their
 * credits add up to more than it has, so a sender's device may have to try again; and they are for short packets, since
 * long ones take {@link Turns}. Poller only.
 */
final class SharedReceiveQueue implements IoHandler {
    static final int MAX_RECEIVES = 256;
    /** What a credit allows without a turn. It fits one packet of the network, so trying again costs little. */
    static final int SHORT_PACKET = 4 << 10;
    /** What a member gives its peer, if there are too few receives for many whole windows. */
    private static final int FEW_CREDITS = 5;

    /** These are registered on the poller, and the others by a worker. */
    private static final int FIRST_RECEIVES = 2;

    private static final long SILENCE_NANOS = TimeUnit.SECONDS.toNanos(2);

    /** A poller's handler that draws on one. */
    interface Member {
        void onCompletion(PostedWork receive, CompletionRecords records);
    }

    final Turns turns;

    private final Poller poller;
    private final Executor worker;
    private final DeviceContext device;
    private final int size;
    private final DeviceContext.CompletionQueue completionQueue;
    private final Set<ChannelContext> members = new HashSet<>();
    private final List<Slab> slabs = new ArrayList<>();
    private final List<PostedWork> receives = new ArrayList<>();
    /** For each receive, how many had completed when it was posted. */
    private final long[] postedAt;

    private final long id;
    private long endpoint;
    private boolean isRetired;
    private long completions;
    private long completionsSeen;
    private long heardAtNanos;

    /** Takes over {@code size} buffers that the device's pool has reserved, until it is closed. */
    SharedReceiveQueue(Poller poller, Executor worker, DeviceContext device, int size) {
        this.poller = poller;
        this.worker = worker;
        this.device = device;
        this.size = size;
        postedAt = new long[size];
        turns = new Turns(poller, size / (credits() - 1));
        completionQueue = device.reserve(size + 1);
        heardAtNanos = poller.nanoTime();
        id = poller.handlers().add(this);
    }

    void open(ResolvedAddress route, long eventChannel) {
        endpoint =
                route.as(QueuePairType.RECEIVE_QUEUE).create(eventChannel, id).endpoint();
        Errno.check(
                Natives.endpointOpen(endpoint, device.domain().handle(), completionQueue.handle, 0, 0, size, 0),
                "create a shared receive queue");
        add(slabOf(FIRST_RECEIVES));
        grow();
    }

    private Slab slabOf(int count) {
        return new Slab(device.domain(), count * BufferPool.LARGE, BufferPool.LARGE, false);
    }

    private void grow() {
        worker.execute(() -> {
            try {
                Slab slab = slabOf(size - FIRST_RECEIVES);
                if (!poller.execute(() -> add(slab))) {
                    slab.free();
                }
            } catch (RdmaException e) {
                poller.execute(() -> isRetired = true); // The few that have joined do with the first receives.
            }
        });
    }

    private void add(Slab slab) {
        if (endpoint == 0) {
            worker.execute(slab::free);
            return;
        }
        slabs.add(slab);
        for (RegisteredBuffer buffer : RegisteredBuffer.cut(slab)) {
            PostedWork receive = new PostedWork(receives.size());
            receive.buffer = buffer;
            receives.add(receive);
            device.buffers().countOthers(buffer.capacity());
            post(receive);
        }
    }

    private void post(PostedWork receive) {
        RegisteredBuffer buffer = requireNonNull(receive.buffer);
        receive.begin(PostedWork.Share.SHARED_RECEIVES, null, Verb.RECEIVE, buffer.capacity());
        postedAt[receive.index] = completions;
        WorkRecords records = poller.natives().work();
        records.begin(endpoint, receive.index, Verb.RECEIVE);
        records.segment(buffer.address, buffer.capacity(), buffer.registration);
    }

    long endpoint() {
        return endpoint;
    }

    int credits() {
        return size < MAX_RECEIVES / 2 ? FEW_CREDITS : ReceiveBufferRing.MAX_COUNT;
    }

    int size() {
        return size;
    }

    /** Returns whether no more may join. */
    boolean isRetired() {
        return isRetired;
    }

    boolean hasMembers() {
        return !members.isEmpty();
    }

    void join(ChannelContext member) {
        members.add(member);
    }

    /** Where receives get lost, later connections get a new queue once many are, or all may be. */
    void leave(ChannelContext member) {
        if (members.remove(member) && device.domain().losesReceives()) {
            heardAtNanos = completions > completionsSeen ? poller.nanoTime() : heardAtNanos;
            completionsSeen = completions;
            // They are taken in order, so one that all the others have passed twice is not coming back.
            long lost = Arrays.stream(postedAt, 0, receives.size())
                    .filter(then -> completions - then > 2L * size)
                    .count();
            isRetired |= lost >= size / 4 || poller.nanoTime() - heardAtNanos > SILENCE_NANOS;
        }
    }

    @Override
    public void onCompletion(CompletionRecords records) {
        if ((records.flags() & CompletionRecords.REFUSED) != 0) {
            isRetired = true;
            members.forEach(member ->
                    member.abort(ChannelErrors.ended(member.peer(), "was cut: its device takes no more receives")));
            return;
        }
        completions++;
        PostedWork receive = receives.get(records.context());
        try {
            if (poller.handlers().find(records.source()) instanceof Member member) {
                member.onCompletion(receive, records);
            }
        } finally {
            post(receive);
        }
    }

    /** It closes after its members. */
    @Override
    public void onShutdown() {}

    /** Once it has no members. */
    void close() {
        if (endpoint != 0) {
            poller.natives().post(); // no record may name the endpoint after it is freed
            Natives.endpointClose(endpoint);
            endpoint = 0;
        }
        poller.handlers().remove(id);
        completionQueue.unreserved += size + 1;
        device.buffers().countOthers((long) -receives.size() * BufferPool.LARGE);
        slabs.forEach(slab -> BlockingExecutor.runOffPoller(worker, slab::free));
    }
}
