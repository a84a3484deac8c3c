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
    private static final int MAX_SIZE = 1 << 30;

    private enum State {
        NONE,
        /** There was no room for one, and it is too soon to look again. */
        REFUSED,
        COMING,
        OFFERED,
        GOING
    }

    private final ChannelContext context;
    private final RemoteMemory remote;
    private final ControlQueue control;
    private final LocalGrantTable grants;
    private final MessageAssembler assembler;
    private final MemoryManager memoryManager;
    private final MemoryBudget.Account account;
    private final IdleTimer idleTimer;

    /** 0 if there can be none. */
    private final int largest;

    private State state = State.NONE;

    /** The size of the ring, or of the larger one that is to replace it. */
    private int reserved;

    private @Nullable Region region;
    private @Nullable LocalGrant grant;

    /** The end of the last part, until the peer has been told that it is read; else 0. */
    private long unanswered;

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
        remote = transport.remoteMemory();
        this.control = control;
        this.grants = grants;
        this.assembler = assembler;
        this.memoryManager = memoryManager;
        this.account = account;
        idleTimer = new IdleTimer(context, this::onIdle);
        TransportCapabilities ours = remote.capabilities();
        boolean possible =
                shared.isNative(Verb.WRITE) && ours.verbs().isNative(Verb.EXPOSE) && ours.has(Feature.SEND_AFTER_WRITE);
        largest = possible ? (int) Math.min(ours.maxWindow(), MAX_SIZE) & -Frames.WRITE_RING_UNIT : 0;
    }

    /** The peer has a message of this length, which it could have written into a ring, or into a larger one. */
    public void onWanted(long length) {
        require(length >= 0 && length <= Integer.MAX_VALUE, "it wants a write ring of an impossible size");
        idleTimer.onBusy();
        if (largest == 0 || (state != State.NONE && state != State.OFFERED)) {
            return;
        }
        // With room for two, one is written while the other is read. Only a decoder gains from more than the least.
        long lent = assembler.lendsUpTo() >= length ? length : 0;
        boolean grown = tryReserve(2 * lent) || tryReserve(lent) || tryReserve(0);
        if (state == State.OFFERED) {
            if (grown) {
                withdraw(this::allocate);
            }
        } else if (grown) {
            allocate();
        } else {
            state = State.REFUSED;
        }
    }

    /** Returns whether the reserve has grown, to hold so many bytes. */
    private boolean tryReserve(long bytes) {
        long size = (Math.max(1, bytes) + Frames.WRITE_RING_UNIT - 1) & -Frames.WRITE_RING_UNIT;
        int more = (int) (size - reserved);
        if (size > largest || more <= 0 || !account.tryTake(MemoryBudget.Use.BUFFERS, more)) {
            return false;
        }
        if (!remote.tryReserve(more)) {
            account.give(MemoryBudget.Use.BUFFERS, more);
            return false;
        }
        reserved += more;
        return true;
    }

    /** An {@code Rdma} that has ended frees the region by itself. */
    private void allocate() {
        state = State.COMING;
        int size = reserved;
        memoryManager.worker().execute(() -> {
            try {
                Region allocated = memoryManager.allocate(size, Region.Atomics.CPU);
                context.execute(() -> expose(allocated));
            } catch (RdmaException e) {
                context.execute(this::giveUp);
            }
        });
    }

    private void expose(Region allocated) {
        region = allocated;
        grants.exposeInternal(allocated, exposed -> {
            grant = exposed;
            if (exposed == null) {
                giveUp();
            } else {
                state = State.OFFERED;
                control.addLong(Frames.WRITE_RING, exposed.id);
            }
        });
    }

    private void giveUp() {
        free();
        state = State.REFUSED;
    }

    /** Takes a WRITTEN_START or WRITTEN_MORE frame. */
    public void onWritten(boolean first, ByteBuffer bytes, int index, int size) {
        int header = first ? Frames.START_HEADER : 0;
        require(size >= header + Frames.RING_REFERENCE, "a frame is cut short");
        require(grant != null, "it wrote a message where it had no leave to");
        long position = bytes.getLong(index + header);
        int length = bytes.getInt(index + header + Long.BYTES);
        LocalGrant offered = grants.get(requireNonNull(grant).id);
        int ringSize = (int) offered.length();
        int at = Frames.ringIndex(position, ringSize);
        ByteBuffer ring = offered.check(AccessFlags.WRITE, at, length).memory().buffer(0);
        idleTimer.onBusy();
        if (first) {
            progress(); // for a message that was abandoned, whose room this one may need
            assembler.onHeader(bytes, index, length);
            assembler.onFirstPart(ring, at, length, ringSize - at);
        } else {
            assembler.onMore(ring, at, length);
        }
        unanswered = position + length;
        progress();
    }

    /** Tells the peer what it may overwrite. */
    public void progress() {
        if (unanswered != 0 && !assembler.isInPlace()) {
            control.addLong(Frames.WRITE_RING_READ, unanswered);
            unanswered = 0;
        }
    }

    private void onIdle() {
        switch (state) {
            case OFFERED ->
                withdraw(() -> {
                    free();
                    state = State.NONE;
                });
            case COMING, GOING -> idleTimer.onBusy();
            case NONE, REFUSED -> state = State.NONE;
        }
    }

    private void withdraw(Runnable next) {
        state = State.GOING;
        requireNonNull(grant).revoke().addListener(failure -> {
            if (!context.isUsable()) {
                return; // The end of the connection frees it.
            }
            try {
                assembler.moveToHeap();
                progress();
                closeRegion();
                next.run();
            } catch (RdmaException e) {
                context.abort(e);
            }
        });
    }

    private void closeRegion() {
        grant = null;
        if (region != null) {
            region.close();
            region = null;
        }
    }

    /** Also when the channel has closed. */
    public void free() {
        closeRegion();
        if (reserved > 0) {
            remote.unreserve(reserved);
            account.give(MemoryBudget.Use.BUFFERS, reserved);
            reserved = 0;
        }
    }
}
