package io.reactorrdma.internal.transport.queuepair;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.error.LimitException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.jni.CapabilityFlags;
import io.reactorrdma.internal.jni.EndpointLimits;
import io.reactorrdma.internal.jni.Errno;
import io.reactorrdma.internal.jni.Natives;
import io.reactorrdma.internal.jni.WorkRecords;
import io.reactorrdma.internal.loop.Poller;
import io.reactorrdma.internal.memory.BufferPool;
import io.reactorrdma.internal.memory.NativeMemory;
import io.reactorrdma.internal.memory.ProtectionDomain;
import io.reactorrdma.internal.memory.RegisteredBuffer;
import io.reactorrdma.internal.transport.ChannelContext;
import io.reactorrdma.internal.transport.Operation;
import io.reactorrdma.internal.transport.TransportCapabilities;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The send and receive queues of a queue pair whose device is known: what is in flight, whether there is room for more,
 * and posting. A method that posts begins a work record, which the caller finishes through {@link #record()}. Poller
 * only.
 */
public final class WorkQueues {
    private final Poller poller;
    private final long endpoint;
    private final DeviceContext device;
    private final QueueDepths depths;
    private final WorkRecords records;
    private final MemoryRegistrar registrar;
    private final EndpointLimits limits;
    private final TransportCapabilities capabilities;
    private final int[] used = new int[PostedWork.Share.values().length];
    private final List<PostedWork> all = new ArrayList<>();
    private final ArrayDeque<PostedWork> spare = new ArrayDeque<>();

    /** Null once its entries have been given back. */
    private DeviceContext.@Nullable CompletionQueue completionQueue;

    /** Opens the native endpoint. {@code receiveQueue} is a shared one, or 0. */
    WorkQueues(
            ChannelContext context,
            PollerContext pollerContext,
            long endpoint,
            DeviceContext device,
            long receiveQueue,
            QueueDepths depths) {
        ProtectionDomain domain = device.domain();
        if (Math.max(depths.sends(), depths.receives()) > domain.maxQueueDepth()
                || depths.completions() > domain.maxCqDepth()) {
            throw new LimitException(
                    domain.device() + " has no queues as deep as " + depths.sends() + ". Lower queueDepth.");
        }
        poller = pollerContext.poller();
        records = poller.natives().work();
        this.endpoint = endpoint;
        this.device = device;
        this.depths = depths;
        DeviceContext.CompletionQueue queue = device.reserve(depths.completions());
        completionQueue = queue;
        // Only the protocol confirms its sends, and only an Endpoint gathers from many slices.
        int unwanted = depths.packets() == 0 ? CapabilityFlags.BUFFERS_SENDS : CapabilityFlags.WIDE_WORK;
        DeviceCapabilities deviceCapabilities = pollerContext.deviceCapabilities();
        int error = Natives.endpointOpen(
                endpoint,
                domain.handle(),
                queue.handle,
                receiveQueue,
                depths.sends(),
                depths.receives(),
                deviceCapabilities.disabled() | unwanted);
        if (error < 0) {
            queue.unreserved += depths.completions();
            if (error == Errno.EADDRINUSE || error == Errno.EADDRNOTAVAIL) {
                throw NativeErrors.ofBind(context.peer(), error);
            }
            Errno.check(error, "create a queue pair " + depths.sends() + " deep (a lower queueDepth may help)");
        }
        limits = EndpointLimits.of(endpoint);
        capabilities = deviceCapabilities.capabilitiesOf(limits);
        registrar = new MemoryRegistrar(
                context, domain, pollerContext.memoryManager().worker(), depths.packets() > 0 && domain.isFork());
    }

    /** Any thread. */
    public TransportCapabilities capabilities() {
        return capabilities;
    }

    /** Any thread. */
    public EndpointLimits limits() {
        return limits;
    }

    /** Returns whether it has these {@link CapabilityFlags}. Any thread. */
    public boolean has(int flags) {
        return CapabilityFlags.has(limits.capabilities(), flags);
    }

    public long endpoint() {
        return endpoint;
    }

    public ProtectionDomain domain() {
        return device.domain();
    }

    public BufferPool buffers() {
        return device.buffers();
    }

    /** Returns whether memory is copied to and from buffers of ours, because the device cannot be given it. */
    boolean stages(NativeMemory memory) {
        return memory.isMappedFile() || registrar.hasGivenUp(memory);
    }

    /** Returns the registration of pinned memory; or 0 while it is being made. */
    public long registration(NativeMemory memory) {
        return registrar.registration(memory);
    }

    public boolean hasRoomForOperation() {
        return operationsInFlight() + Math.max(packetsInFlight(), depths.packets()) < depths.sends();
    }

    /** Returns how many places of the send queue operations hold. */
    public int operationsInFlight() {
        return used[PostedWork.Share.OPERATIONS.ordinal()];
    }

    /** Beyond their own share, up to {@code most} packets take the places that operations have left free. */
    boolean hasRoomForPacket(int most) {
        return packetsInFlight() < most && packetsInFlight() + operationsInFlight() < depths.sends();
    }

    int packetsInFlight() {
        return used[PostedWork.Share.PACKETS.ordinal()];
    }

    /** Returns the record that was begun last. */
    public WorkRecords record() {
        return records;
    }

    /** Posts work of an operation. A buffer becomes its local memory, and is released when it has completed. */
    public PostedWork post(Operation operation, Verb verb, int length, @Nullable RegisteredBuffer buffer) {
        return post(
                verb == Verb.RECEIVE ? PostedWork.Share.RECEIVES : PostedWork.Share.OPERATIONS,
                operation,
                verb,
                length,
                buffer);
    }

    /** Posts the first {@code length} bytes of a buffer, for an operation if the caller adds its memory. */
    void postPacket(RegisteredBuffer buffer, int length, @Nullable Operation operation) {
        post(PostedWork.Share.PACKETS, operation, Verb.SEND, length, buffer);
    }

    /** Posts a receive that belongs to no operation. */
    void postReceive(RegisteredBuffer buffer) {
        post(PostedWork.Share.RECEIVES, null, Verb.RECEIVE, buffer.capacity(), buffer);
    }

    private PostedWork post(
            PostedWork.Share share,
            @Nullable Operation operation,
            Verb verb,
            int length,
            @Nullable RegisteredBuffer buffer) {
        PostedWork work = spare.poll();
        if (work == null) {
            work = new PostedWork(all.size());
            all.add(work);
        }
        work.begin(share, operation, verb, length);
        used[share.ordinal()]++;
        if (operation != null) {
            operation.onWorkPosted(true);
        }
        poller.natives().work().begin(endpoint, work.index, verb);
        work.buffer = buffer;
        if (buffer != null) {
            records.segment(buffer.address, length, buffer.registration);
        }
        return work;
    }

    PostedWork work(int index) {
        return all.get(index);
    }

    /** Gives up the place of work that has ended. Its owner is told next, and may post again at once. */
    void vacate(PostedWork work) {
        used[requireNonNull(work.share).ordinal()]--;
    }

    /** Ends work that has succeeded. */
    void complete(PostedWork work) {
        vacate(work);
        Operation operation = work.operation;
        if (operation == null) {
            recycle(work);
            return;
        }
        if (work.buffer != null && bringsData(work.verb())) {
            operation.onData(work, 0, work.buffer.bytes, 0, work.length());
        }
        operation.onWorkCompleted(work);
        recycle(work);
        operation.afterWork();
    }

    private static boolean bringsData(Verb verb) {
        return verb == Verb.READ || verb == Verb.FETCH_AND_ADD || verb == Verb.COMPARE_AND_SWAP;
    }

    /** Ends work that has failed by itself. */
    void fail(PostedWork work, RdmaException error) {
        vacate(work);
        Operation operation = requireNonNull(work.operation);
        operation.onWorkFailed(work);
        recycle(work);
        operation.stop(error);
        operation.afterWork();
    }

    void recycle(PostedWork work) {
        if (work.buffer != null) {
            buffers().release(work.takeBuffer());
        }
        work.operation = null;
        work.share = null;
        spare.push(work);
    }

    /** Once the native endpoint is closed. It may be called again. */
    void close() {
        all.stream().filter(work -> work.share != null).forEach(this::recycle);
        if (completionQueue != null) {
            completionQueue.unreserved += depths.completions();
            completionQueue = null;
        }
    }
}
