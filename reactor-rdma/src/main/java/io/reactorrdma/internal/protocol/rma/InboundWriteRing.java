package io.reactorrdma.internal.protocol.rma;

import static io.reactorrdma.internal.transport.Violations.require;
import static java.util.Objects.requireNonNull;

import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.memory.AccessFlags;
import io.reactorrdma.internal.memory.MemoryBudget;
import io.reactorrdma.internal.memory.MemoryManager;
import io.reactorrdma.internal.protocol.codec.ControlQueue;
import io.reactorrdma.internal.protocol.codec.Frames;
import io.reactorrdma.internal.protocol.message.MessageAssembler;
import io.reactorrdma.internal.transport.Channel;
import io.reactorrdma.internal.transport.ChannelContext;
import io.reactorrdma.internal.transport.IdleTimer;
import io.reactorrdma.internal.transport.MessageChannel;
import io.reactorrdma.internal.transport.RemoteMemory;
import io.reactorrdma.internal.transport.TransportCapabilities;
import io.reactorrdma.internal.transport.TransportCapabilities.Feature;
import io.reactorrdma.internal.transport.VerbSet;
import io.reactorrdma.memory.Region;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Our memory that the peer writes its long messages into, so that a decoder can be lent one with no copy on this side.
 * It is offered when the peer asks, if the budget of large buffers allows, and withdrawn when it is idle.
 */
public final class InboundWriteRing {
    private final ChannelContext context;
    private final MessageChannel channel;
    private final RemoteMemory remote;
    private final ControlQueue control;
    private final LocalGrantTable grants;
    private final MessageAssembler assembler;
    private final MemoryManager memoryManager;
    private final MemoryBudget.Account account;
    private final IdleTimer idleTimer;
    private final boolean possible;

    /** From the first request until the memory has been given up, also if there was none to be had. */
    private boolean asked;

    private boolean reserved;
    private @Nullable Region region;
    private @Nullable LocalGrant grant;

    /** {@code shared} is what both ends have natively. */
    public InboundWriteRing(
            Channel transport,
            ControlQueue control,
            LocalGrantTable grants,
            MessageAssembler assembler,
            MemoryManager memoryManager,
            MemoryBudget.Account account,
            VerbSet shared) {
        context = transport.context();
        channel = transport.messages();
        remote = transport.remoteMemory();
        this.control = control;
        this.grants = grants;
        this.assembler = assembler;
        this.memoryManager = memoryManager;
        this.account = account;
        idleTimer = new IdleTimer(context, this::withdraw);
        TransportCapabilities ours = remote.capabilities();
        possible = shared.isNative(Verb.WRITE)
                && ours.verbs().isNative(Verb.EXPOSE)
                && ours.has(Feature.SEND_AFTER_WRITE)
                && ours.maxWindow() >= Frames.WRITE_RING_SIZE;
    }

    /** The peer has a message that it could have written here. */
    public void onWanted() {
        idleTimer.onBusy();
        if (possible && !asked) {
            asked = true;
            reserved = tryReserve();
            if (reserved) {
                memoryManager.worker().execute(this::allocate);
            }
        }
    }

    private boolean tryReserve() {
        if (!account.tryTake(MemoryBudget.Use.BUFFERS, Frames.WRITE_RING_SIZE)) {
            return false;
        }
        boolean fits = remote.tryReserve(Frames.WRITE_RING_SIZE);
        account.give(MemoryBudget.Use.BUFFERS, fits ? 0 : Frames.WRITE_RING_SIZE);
        return fits;
    }

    /** Off the loop. An {@code Rdma} that has ended frees the region by itself. */
    private void allocate() {
        try {
            Region allocated = memoryManager.allocate(Frames.WRITE_RING_SIZE, Region.Atomics.CPU);
            context.execute(() -> expose(allocated));
        } catch (RdmaException e) {
            context.execute(this::free);
        }
    }

    private void expose(Region allocated) {
        region = allocated;
        grants.exposeInternal(allocated, exposed -> {
            grant = exposed;
            if (exposed == null) {
                free();
            } else {
                control.addLong(Frames.WRITE_RING, exposed.id);
            }
        });
    }

    /** Takes a WRITTEN_START or WRITTEN_MORE frame. */
    public void onWritten(boolean first, ByteBuffer bytes, int index, int size) {
        int header = first ? Frames.START_HEADER : 0;
        require(size >= header + Frames.RING_REFERENCE, "a frame is cut short");
        require(grant != null, "it wrote a message where it had no leave to");
        long position = bytes.getLong(index + header);
        int length = bytes.getInt(index + header + Long.BYTES);
        int at = Frames.ringIndex(position);
        ByteBuffer ring = grants.get(requireNonNull(grant).id)
                .check(AccessFlags.WRITE, at, length)
                .memory()
                .buffer(0);
        idleTimer.onBusy();
        if (first) {
            assembler.onHeader(bytes, index, length);
            // The renewal goes now, so that the peer writes the next while this one is read.
            if (assembler.consumeIfWanted() && assembler.isRenewalDue() && channel.room(0) > 0) {
                channel.publishNow();
            }
            assembler.onFirstPart(ring, at, length);
        } else {
            assembler.onMore(ring, at, length);
        }
        control.addLong(Frames.WRITE_RING_READ, position + length);
    }

    private void withdraw() {
        if (grant != null) {
            grant.revoke().addListener(failure -> {
                free();
                asked = false;
            });
        } else if (reserved) {
            idleTimer.onBusy(); // it is still on its way
        } else {
            asked = false;
        }
    }

    /** Also when the channel has closed. */
    public void free() {
        grant = null;
        if (region != null) {
            region.close();
            region = null;
        }
        if (reserved) {
            reserved = false;
            remote.unreserve(Frames.WRITE_RING_SIZE);
            account.give(MemoryBudget.Use.BUFFERS, Frames.WRITE_RING_SIZE);
        }
    }
}
