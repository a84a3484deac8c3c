package io.reactorrdma.internal.protocol;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.reactorrdma.error.InvalidStateException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.error.StorageException;
import io.reactorrdma.internal.jni.Rights;
import io.reactorrdma.internal.link.Link;
import io.reactorrdma.internal.memory.Memory;
import io.reactorrdma.internal.memory.RegionSlice;
import io.reactorrdma.internal.memory.Store;
import io.reactorrdma.internal.memory.Words;
import io.reactorrdma.internal.wire.Frames;
import io.reactorrdma.internal.wire.Requests;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import org.jspecify.annotations.Nullable;

/** The owner's side of the operations that are not native: it checks each request, performs it and answers. */
final class Supplies {
    /** The least that is worth a frame in a transfer that holds others. */
    private static final int MIN_PART = 256;

    private final Link link;
    private final LocalGrants grants;
    private final ControlQueue control;
    private final Notifications notifications;
    private final Transfers transfers;
    private final ArrayDeque<Read> reads = new ArrayDeque<>();
    private int persisting;

    /**
     * What is left of a read. Its bytes go straight into transfers, so a peer that is slow to take them costs no
     * memory.
     */
    private static final class Read {
        final long grant;
        long offset;
        int left;

        Read(long grant, long offset, int left) {
            this.grant = grant;
            this.offset = offset;
            this.left = left;
        }
    }

    Supplies(Link link, LocalGrants grants, Transfers transfers, ControlQueue control, Notifications notifications) {
        this.transfers = transfers;
        this.link = link;
        this.grants = grants;
        this.control = control;
        this.notifications = notifications;
    }

    void onRequest(ByteBuffer request, int index, int size) {
        Frames.require(size >= Requests.HEADER, "a request is cut short");
        LocalGrant grant = grants.get(request.getLong(index + Requests.GRANT));
        int kind = request.getInt(index + Requests.KIND);
        long offset = request.getLong(index + Requests.OFFSET);
        long operand = request.getLong(index + Requests.OPERAND);
        String failure = grant.storageFailure();
        if (failure != null && kind != Requests.READ && kind != Requests.PERSIST) {
            control.addAnswer(
                    Frames.ANSWER, outcome(0, Requests.STORAGE_FAILED, failure).array());
            return;
        }
        // Keeps each request after the one before it, as other threads and devices see them.
        VarHandle.fullFence();
        try {
            perform(grant, kind, offset, operand, request, index, size);
        } catch (InvalidStateException | StorageException e) {
            refuse(e);
        }
    }

    private void refuse(RdmaException why) {
        control.addAnswer(
                Frames.ANSWER, outcome(0, Requests.REFUSED, why.getMessage()).array());
    }

    private void perform(
            LocalGrant grant, int kind, long offset, long operand, ByteBuffer request, int index, int size) {
        switch (kind) {
            case Requests.WRITE -> {
                int length = size - Requests.HEADER;
                RegionSlice slice = grant.check(Rights.WRITE, offset, length);
                slice.checkCopy(offset, length, true);
                slice.memory().copyFrom(slice.start() + offset, request, index + Requests.HEADER, length);
                written(slice, offset, length);
                answer(0);
            }
            case Requests.READ -> read(grant, offset, request.getInt(index + Requests.LENGTH));
            case Requests.FETCH_AND_ADD, Requests.COMPARE_AND_SWAP, Requests.ATOMIC_WRITE ->
                updateWord(grant, kind, offset, operand, request.getLong(index + Requests.COMPARE));
            case Requests.FLUSH_VISIBLE -> {
                grant.check(0, offset, operand);
                answer(0);
            }
            case Requests.PERSIST ->
                persist(grant.check(0, offset, operand), offset, operand, request.getLong(index + Requests.COMPARE));
            case Requests.NOTIFY -> {
                grant.check(Rights.WRITE, 0, 0);
                answer(0);
                notifications.onArrived((int) operand);
            }
            default -> Frames.require(false, "a request is of an unknown kind");
        }
    }

    private void read(LocalGrant grant, long offset, int length) {
        Frames.require(
                length > 0 && length <= Requests.MAX_BYTES && reads.size() < Requests.MAX_IN_FLIGHT,
                "a read is too long, or one too many");
        grant.check(Rights.READ, offset, length);
        reads.add(new Read(grant.id(), offset, length));
        drain();
    }

    /** Moves the control frames and then the bytes of reads into transfers, and returns whether nothing is left. */
    boolean drain() {
        while (control.drain()) {
            Read read = reads.peek();
            if (read == null) {
                return true;
            }
            int room = transfers.room(Frames.HEADER + Math.min(read.left, MIN_PART));
            if (room == 0) {
                return false;
            }
            try {
                sendPart(read, room - Frames.HEADER);
            } catch (InvalidStateException | StorageException e) {
                read.left = 0;
                refuse(e);
            }
            if (read.left == 0) {
                reads.remove();
            }
        }
        return false;
    }

    private void sendPart(Read read, int room) {
        RegionSlice slice = grants.get(read.grant).check(Rights.READ, read.offset, read.left);
        // Never inside a word, which may change between two parts.
        int part = read.left <= room ? read.left : room - (int) ((slice.address() + read.offset + room) % Long.BYTES);
        slice.checkCopy(read.offset, part, false);
        int index = transfers.frame(Frames.READ_DATA, part);
        slice.memory().copyTo(slice.start() + read.offset, transfers.bytes(), index, part);
        read.offset += part;
        read.left -= part;
    }

    private void updateWord(LocalGrant grant, int kind, long offset, long operand, long compare) {
        boolean stores = kind == Requests.ATOMIC_WRITE;
        RegionSlice slice = grant.check(stores ? Rights.WRITE : Rights.ATOMIC, offset, Long.BYTES);
        Frames.require((slice.address() + offset) % Long.BYTES == 0, "an atomic is not aligned");
        Frames.require(stores || !slice.hasDeviceAtomics(), "it asked for an atomic that is the device's to do");
        slice.checkCopy(offset, Long.BYTES, true);
        ByteBuffer memory = slice.memory().buffer(slice.start() + offset);
        int at = Memory.index(slice.start() + offset);
        if (stores) {
            Words.putLongRelease(memory, at, operand);
            written(slice, offset, Long.BYTES);
            answer(0);
            return;
        }
        long old = kind == Requests.FETCH_AND_ADD
                ? Words.fetchAndAdd(memory, at, operand)
                : Words.compareAndSwap(memory, at, compare, operand);
        written(slice, offset, Long.BYTES);
        int index = answer(Long.BYTES);
        control.bytes().putLong(index, old);
    }

    private static void written(RegionSlice slice, long offset, int length) {
        Store store = slice.store();
        if (store != null) {
            store.afterSuppliedWrite(slice.start() + offset, length);
        }
    }

    private void persist(RegionSlice slice, long offset, long length, long ticket) {
        Frames.require(slice.store() != null, "it asked for plain memory to be persisted");
        Frames.require(++persisting <= Requests.MAX_IN_FLIGHT, "it has too many flushes in flight");
        Store store = requireNonNull(slice.store());
        store.persist(
                slice.start() + offset,
                length,
                error -> link.poller().execute(() -> {
                    persisting--;
                    answerPersisted(ticket, error == null ? null : store.failure());
                }));
    }

    private void answerPersisted(long ticket, @Nullable String failure) {
        try {
            control.addAnswer(
                    Frames.PERSISTED,
                    outcome(Long.BYTES, failure == null ? 0 : Requests.STORAGE_FAILED, failure)
                            .putLong(0, ticket)
                            .array());
        } catch (RdmaException e) {
            link.abort(e);
        }
    }

    /** Returns room for {@code before} bytes, and then a status and its reason. */
    private static ByteBuffer outcome(int before, int status, @Nullable String failure) {
        byte[] reason = failure == null ? new byte[0] : failure.getBytes(UTF_8);
        return ByteBuffer.allocate(before + Requests.ANSWER_HEADER + reason.length)
                .order(LITTLE_ENDIAN)
                .putInt(before, status)
                .put(before + Requests.ANSWER_HEADER, reason);
    }

    /** Queues a successful answer, and returns the index of its {@code length} bytes. */
    private int answer(int length) {
        control.countAnswer();
        int index = control.add(Frames.ANSWER, Requests.ANSWER_HEADER + length);
        control.bytes().putInt(index, 0);
        return index + Requests.ANSWER_HEADER;
    }
}
