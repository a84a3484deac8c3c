package io.reactorrdma.internal.link;

import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.error.LimitException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.jni.Abilities;
import io.reactorrdma.internal.jni.CompletionRecords;
import io.reactorrdma.internal.jni.Errno;
import io.reactorrdma.internal.jni.Natives;
import io.reactorrdma.internal.jni.WorkRecords;
import io.reactorrdma.internal.memory.Buffer;
import io.reactorrdma.internal.memory.BufferPool;
import io.reactorrdma.internal.memory.Domain;
import io.reactorrdma.internal.memory.Memory;
import io.reactorrdma.internal.poller.Poller;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import reactor.util.Loggers;

/**
 * The queues of a link whose device is known: what is in flight, whether there is room for more, and posting. A method
 * that posts begins a work record, which the caller finishes through {@link #work()}. Poller only.
 */
public final class Queues {
    /** So that control traffic is never far behind, however long the transfers are. */
    private static final long MAX_BYTES_IN_FLIGHT = 2 << 20;

    /** A verbs send queue is resident whole, and rounded up to a power of two after two places are added. */
    private static final int LEAN_SEND_DEPTH = 62;

    private final Poller poller;
    private final long endpoint;
    private final Device device;
    private final Device.Cq cq;
    private final WorkRecords work;
    private final Ordering ordering;
    private final Registrar registrar;
    private final Limits limits;
    private final long maxWindow;
    private final int[] depths;
    private final int[] used = new int[Piece.Queue.values().length];
    private final List<Piece> pieces = new ArrayList<>();
    private final ArrayDeque<Piece> spare = new ArrayDeque<>();
    private long bytesInFlight;
    private boolean held;
    private String mtuAdvice = " If only long transfers do this, the MTUs on the path differ.";

    /** The places in an endpoint's queues. Only a link with transfers has a protocol that confirms its sends. */
    public record Depths(int operations, int transfers, int receives) {
        int total() {
            // One spare in each of the device's two queues.
            return operations + transfers + receives + 2;
        }
    }

    /** What an open endpoint can do. The header, the number and the port are a datagram endpoint's. */
    public record Limits(
            int abilities,
            long maxTransfer,
            int maxSegments,
            int maxInline,
            int headerLength,
            int number,
            int port,
            int maxReadSegments,
            int mtu) {}

    /** Opens an endpoint on the device that has this name. */
    static Queues open(Link link, Station station, Route route, String name, long endpoint, Depths depths) {
        Device shared = station.device(route, name);
        long receiveQueue = link.settings()
                .group()
                .map(group -> group.join(link, route, shared))
                .orElse(0L);
        boolean forks = shared.domain().forksForKeys()
                && route.kind() == Kind.RELIABLE
                && receiveQueue == 0
                && !Abilities.has(station.mask().abilities(), Abilities.WINDOW);
        Device device = forks ? shared.fork() : shared;
        try {
            Queues queues = new Queues(link, station, endpoint, device, receiveQueue, depths);
            device.join(link);
            return queues;
        } catch (RdmaException e) {
            device.leave(link);
            throw e;
        }
    }

    private Queues(Link link, Station station, long endpoint, Device device, long receiveQueue, Depths asked) {
        Depths wanted = fit(asked, link);
        Domain domain = device.domain();
        int sendDepth = wanted.operations + wanted.transfers;
        if (Math.max(sendDepth, wanted.receives) > domain.maxQueueDepth() || wanted.total() > domain.maxCqDepth()) {
            throw new LimitException(
                    domain.device() + " has no queues as deep as " + sendDepth + ". Lower queueDepth.");
        }
        poller = station.poller();
        work = poller.work();
        this.endpoint = endpoint;
        this.device = device;
        depths = new int[] {wanted.operations, wanted.transfers, wanted.receives, wanted.total()};
        cq = device.reserve(wanted.total());
        int error = Natives.endpointOpen(
                endpoint,
                domain.handle(),
                cq.handle,
                receiveQueue,
                sendDepth,
                wanted.receives,
                station.mask().abilities() | (wanted.transfers == 0 ? Abilities.BUFFERS_SENDS : Abilities.WIDE_WORK));
        if (error < 0) {
            cq.unreserved += wanted.total();
            if (error == Errno.EADDRINUSE || error == Errno.EADDRNOTAVAIL) {
                throw Failures.ofBind(link.peer(), error);
            }
            Errno.check(error, "create a queue pair " + sendDepth + " deep (a lower queueDepth may help)");
        }
        long[] found = new long[10];
        Natives.endpointLimits(endpoint, found);
        limits = new Limits(
                (int) found[0],
                found[1],
                (int) found[3],
                (int) found[4],
                (int) found[5],
                (int) found[6],
                (int) found[7],
                (int) found[8],
                (int) found[9]);
        maxWindow = Math.min(found[2], station.mask().maxWindowBytes()) & -Long.BYTES;
        ordering = new Ordering(limits.abilities);
        registrar = new Registrar(link, domain, station, wanted.transfers > 0 && domain.isFork());
    }

    /** Keeps an idle connection small, unless its user has chosen a depth. What does not fit waits in the backlog. */
    private static Depths fit(Depths asked, Link link) {
        return asked.transfers > 0
                        && link.transport() == Transport.VERBS
                        && !link.settings().hasQueueDepth()
                ? new Depths(LEAN_SEND_DEPTH - asked.transfers, asked.transfers, asked.receives)
                : asked;
    }

    public int abilities() {
        return limits.abilities;
    }

    /** Any thread. */
    public Limits limits() {
        return limits;
    }

    public void onPeersMtu(Link link, int theirs) {
        if (theirs != 0 && limits.mtu != 0 && theirs != limits.mtu) {
            mtuAdvice = " The RoCE MTU is " + limits.mtu + " here and " + theirs
                    + " there. Give both interfaces the same MTU.";
            poller.warnings()
                    .log(
                            Loggers.getLogger(Queues.class)::warn,
                            "Long transfers with " + link.peer() + " may fail." + mtuAdvice);
        }
    }

    /** Returns what more is known of a failure than its status, after a space; or nothing. */
    String explain(CompletionRecords failed) {
        return failed.deviceStatus() + (failed.status() == Errno.ETIMEDOUT ? mtuAdvice : "");
    }

    /** Gives back memory that the endpoint needs only while it is busy. */
    public void trim() {
        Natives.endpointTrim(endpoint);
        buffers().trim();
    }

    public long maxTransfer() {
        return limits.maxTransfer;
    }

    public long maxWindow() {
        return maxWindow;
    }

    long endpoint() {
        return endpoint;
    }

    Device device() {
        return device;
    }

    Ordering ordering() {
        return ordering;
    }

    public Domain domain() {
        return device.domain();
    }

    public BufferPool buffers() {
        return device.buffers();
    }

    /** Returns whether a peer could reach this memory through a window. */
    public boolean canBind(Memory memory) {
        return Abilities.has(abilities(), Abilities.WINDOW)
                && memory.isWritable()
                && !memory.isMappedFile()
                && (memory.isShareable() || !Abilities.has(abilities(), Abilities.NEEDS_FD));
    }

    /** Returns whether we can use a key of the peer's. On shm, that takes a descriptor and a mapping. */
    public boolean canReach(long key) {
        int result = Natives.endpointCheckKey(endpoint, key);
        if (result == Errno.EPROTO) {
            throw Failures.ofCorruptTransport();
        }
        return result == 0;
    }

    /** Holds back new one-sided work, or lets it go again. */
    public void hold(boolean value) {
        held = value;
    }

    /** Returns whether memory is copied to and from buffers of ours, because the transport cannot be given it. */
    public boolean stages(Memory memory) {
        return memory.isMappedFile() || registrar.hasGivenUp(memory);
    }

    /** Returns the registration of pinned memory; or 0 while it is being made, and then wakes the link. */
    public long registration(Memory memory) {
        return registrar.registration(memory);
    }

    /** Returns whether a piece with this effect may be posted now. */
    public boolean admits(Effect effect) {
        return switch (effect) {
            case NONE -> hasRoom(Piece.Queue.OPERATIONS);
            case WRITE, READ -> hasRoomForOneSided() && ordering.admits(effect);
            case SUPPLIED, SUPPLIED_READ, PERSIST -> ordering.admits(effect);
        };
    }

    /** Returns whether a plain write of at most this length may be posted now. If it is, call {@link #onWrite}. */
    public boolean admitsWrite(long address, int length) {
        return hasRoomForOneSided() && ordering.admitsWrite(address, length);
    }

    public void onWrite(long address, int length) {
        ordering.onWrite(address, length);
    }

    private boolean hasRoomForOneSided() {
        return !held && hasRoom(Piece.Queue.OPERATIONS) && bytesInFlight < MAX_BYTES_IN_FLIGHT;
    }

    public boolean hasReadsInFlight() {
        return ordering.hasReads();
    }

    public boolean admitsTransfer() {
        return hasRoom(Piece.Queue.TRANSFERS);
    }

    public boolean hasTransfersInFlight() {
        return used[Piece.Queue.TRANSFERS.ordinal()] > 0;
    }

    /** Returns how many places of the send queue operations hold. */
    public int operationsInFlight() {
        return used[Piece.Queue.OPERATIONS.ordinal()];
    }

    private boolean hasRoom(Piece.Queue queue) {
        return used[queue.ordinal()] < depths[queue.ordinal()];
    }

    /** Returns the record that was begun last. */
    public WorkRecords work() {
        return work;
    }

    /** Posts a piece of an operation. A buffer becomes its local memory, and is released when it has completed. */
    public Piece post(Operation operation, Verb verb, Effect effect, int length, @Nullable Buffer buffer) {
        Piece.Queue queue = verb == Verb.RECEIVE ? Piece.Queue.RECEIVES : Piece.Queue.OPERATIONS;
        return begin(take(queue, operation, effect, length), verb, buffer);
    }

    /** Posts the first {@code length} bytes of a buffer, for an operation if the caller adds its memory. */
    public void postTransfer(Buffer buffer, int length, @Nullable Operation operation) {
        begin(take(Piece.Queue.TRANSFERS, operation, Effect.NONE, length), Verb.SEND, buffer);
    }

    /** Posts a receive whose completion goes to {@link LinkHandler#onReceived}. */
    public void postReceive(Buffer buffer) {
        begin(take(Piece.Queue.RECEIVES, null, Effect.NONE, buffer.capacity()), Verb.RECEIVE, buffer);
    }

    /** Notes a request to the owner's poller, which is in flight until {@link #complete}. */
    public Piece request(Operation operation, Effect effect, int length) {
        return take(Piece.Queue.REQUESTS, operation, effect, length);
    }

    private Piece begin(Piece piece, Verb verb, @Nullable Buffer buffer) {
        poller.work().begin(endpoint, piece.index, verb);
        piece.buffer = buffer;
        if (buffer != null) {
            work.segment(buffer.address, piece.length, buffer.registration);
        }
        return piece;
    }

    private Piece take(Piece.Queue queue, @Nullable Operation operation, Effect effect, int length) {
        Piece piece = spare.poll();
        if (piece == null) {
            piece = new Piece(pieces.size());
            pieces.add(piece);
        }
        piece.inFlight = true;
        piece.queue = queue;
        piece.operation = operation;
        piece.effect = effect;
        piece.length = length;
        used[queue.ordinal()]++;
        if (effect != Effect.NONE) {
            ordering.begin(effect);
            bytesInFlight += length;
        }
        if (operation != null) {
            operation.started = true;
            operation.onDevice |= queue != Piece.Queue.REQUESTS;
            operation.piecesInFlight++;
        }
        return piece;
    }

    Piece piece(int index) {
        return pieces.get(index);
    }

    /** Gives up the piece's place in its queue. Its owner is told next, and may post again at once. */
    void vacate(Piece piece) {
        used[piece.queue.ordinal()]--;
        if (piece.effect != Effect.NONE) {
            ordering.end(piece.effect);
            bytesInFlight -= piece.length;
        }
    }

    /** Ends a piece that has succeeded. */
    public void complete(Piece piece) {
        vacate(piece);
        Operation operation = piece.operation;
        if (operation != null) {
            operation.onPiece(piece);
        }
        recycle(piece);
        if (operation != null) {
            operation.piecesInFlight--;
            operation.endIfDone();
        }
    }

    /** Ends a piece that has failed by itself. */
    void fail(Piece piece, RdmaException error) {
        vacate(piece);
        Operation operation = piece.operation();
        operation.onPieceFailed(piece);
        recycle(piece);
        operation.piecesInFlight--;
        operation.stop(error);
    }

    void recycle(Piece piece) {
        if (piece.buffer != null) {
            buffers().release(piece.takeBuffer());
        }
        piece.operation = null;
        piece.inFlight = false;
        spare.push(piece);
    }

    /** Once the native endpoint is closed. It may be called again. */
    void close() {
        pieces.stream().filter(piece -> piece.inFlight).forEach(this::recycle);
        cq.unreserved += depths[Piece.Queue.REQUESTS.ordinal()];
        depths[Piece.Queue.REQUESTS.ordinal()] = 0;
    }
}
