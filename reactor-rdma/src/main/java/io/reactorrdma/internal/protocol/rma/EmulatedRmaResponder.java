package io.reactorrdma.internal.protocol.rma;

import static io.reactorrdma.internal.transport.Violations.require;
import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.reactorrdma.error.InvalidStateException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.error.StorageException;
import io.reactorrdma.internal.memory.AccessFlags;
import io.reactorrdma.internal.memory.AtomicAccess;
import io.reactorrdma.internal.memory.NativeMemory;
import io.reactorrdma.internal.memory.ReadOnlyFile;
import io.reactorrdma.internal.memory.RegionSlice;
import io.reactorrdma.internal.memory.durable.GroupCommitter;
import io.reactorrdma.internal.protocol.codec.ControlQueue;
import io.reactorrdma.internal.protocol.codec.Frames;
import io.reactorrdma.internal.protocol.codec.RmaFrames;
import io.reactorrdma.internal.transport.ChannelContext;
import io.reactorrdma.internal.transport.FileRead;
import io.reactorrdma.internal.transport.MessageChannel;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The owner's side of the operations that are not native: it checks each request, performs it and answers. */
public final class EmulatedRmaResponder {
    /** The least that is worth a frame in a packet that holds others. */
    private static final int MIN_PART = 256;
    /** The most of cold files that is read ahead of the packets. */
    private static final int READ_AHEAD = 128 << 10;

    private final ChannelContext context;
    private final LocalGrantTable grants;
    private final ControlQueue control;
    private final NotificationFlow notifications;
    private final MessageChannel channel;
    private final ArrayDeque<Read> reads = new ArrayDeque<>(0);
    private int persisting;

    /**
     * What is left of a read. Its bytes go straight into packets, so a peer that is slow to take them costs no
     * memory.
     */
    private static final class Read {
        final long grant;
        long offset;
        int left;
        /** All that was left, once a part of a file has turned out to be cold. */
        @Nullable
        FileRead cold;

        Read(long grant, long offset, int left) {
            this.grant = grant;
            this.offset = offset;
            this.left = left;
        }
    }

    public EmulatedRmaResponder(
            ChannelContext context,
            LocalGrantTable grants,
            MessageChannel channel,
            ControlQueue control,
            NotificationFlow notifications) {
        this.channel = channel;
        this.context = context;
        this.grants = grants;
        this.control = control;
        this.notifications = notifications;
    }

    public void onRequest(ByteBuffer request, int index, int size) {
        require(size >= RmaFrames.HEADER, "a request is cut short");
        LocalGrant grant = grants.get(request.getLong(index + RmaFrames.GRANT));
        int kind = request.getInt(index + RmaFrames.KIND);
        long offset = request.getLong(index + RmaFrames.OFFSET);
        long operand = request.getLong(index + RmaFrames.OPERAND);
        String failure = grant.storageFailure();
        if (failure != null && kind != RmaFrames.READ && kind != RmaFrames.PERSIST) {
            control.addAnswer(
                    Frames.ANSWER, outcome(0, RmaFrames.STORAGE_FAILED, failure).array());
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
                Frames.ANSWER, outcome(0, RmaFrames.REFUSED, why.getMessage()).array());
    }

    private void perform(
            LocalGrant grant, int kind, long offset, long operand, ByteBuffer request, int index, int size) {
        switch (kind) {
            case RmaFrames.WRITE -> {
                int length = size - RmaFrames.HEADER;
                RegionSlice slice = grant.check(AccessFlags.WRITE, offset, length);
                slice.checkCopy(offset, length, true);
                slice.memory().copyFrom(slice.start() + offset, request, index + RmaFrames.HEADER, length);
                written(slice, offset, length);
                answer(0);
            }
            case RmaFrames.READ -> read(grant, offset, request.getInt(index + RmaFrames.LENGTH));
            case RmaFrames.FETCH_AND_ADD, RmaFrames.COMPARE_AND_SWAP, RmaFrames.ATOMIC_WRITE ->
                updateWord(grant, kind, offset, operand, request.getLong(index + RmaFrames.COMPARE));
            case RmaFrames.FLUSH_VISIBLE -> {
                grant.check(0, offset, operand);
                answer(0);
            }
            case RmaFrames.PERSIST ->
                persist(grant.check(0, offset, operand), offset, operand, request.getLong(index + RmaFrames.COMPARE));
            case RmaFrames.NOTIFY -> {
                grant.check(AccessFlags.WRITE, 0, 0);
                answer(0);
                notifications.onArrived((int) operand);
            }
            default -> require(false, "a request is of an unknown kind");
        }
    }

    private void read(LocalGrant grant, long offset, int length) {
        require(
                length > 0 && length <= RmaFrames.MAX_BYTES && reads.size() < RmaFrames.MAX_IN_FLIGHT,
                "a read is too long, or one too many");
        grant.check(AccessFlags.READ, offset, length);
        reads.add(new Read(grant.id, offset, length));
        drain();
    }

    /** Moves the control frames and then the bytes of reads into packets, and returns whether none waits for room. */
    public boolean drain() {
        while (control.drain()) {
            Read read = reads.peek();
            if (read == null || (read.cold != null && !read.cold.isDone())) {
                return true;
            }
            int room = channel.room(Frames.HEADER + Math.min(read.left, MIN_PART));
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
        RegionSlice slice = grants.get(read.grant).check(AccessFlags.READ, read.offset, read.left);
        // Never inside a word, which may change between two parts.
        int part = read.left <= room ? read.left : room - (int) ((slice.address() + read.offset + room) % Long.BYTES);
        ReadOnlyFile file = slice.memory().file();
        if (read.cold != null) {
            ByteBuffer bytes = read.cold.bytes();
            int index = Frames.claim(channel, Frames.READ_DATA, part);
            channel.bytes().put(index, bytes, bytes.capacity() - read.left, part);
        } else if (file == null) {
            slice.checkCopy(read.offset, part, false);
            int index = Frames.claim(channel, Frames.READ_DATA, part);
            slice.memory().copyTo(slice.start() + read.offset, channel.bytes(), index, part);
        } else if (file.tryRead(slice.start() + read.offset, channel.bytes(), channel.claim(0) + Frames.HEADER, part)) {
            Frames.claim(channel, Frames.READ_DATA, part);
        } else {
            readAhead();
            return;
        }
        read.offset += part;
        read.left -= part;
    }

    /** The oldest read needs the disk, and those behind it may well. */
    private void readAhead() {
        List<FileRead> job = new ArrayList<>();
        int total = 0;
        for (Iterator<Read> all = reads.iterator(); all.hasNext() && total < READ_AHEAD; ) {
            Read read = all.next();
            RegionSlice slice = grants.get(read.grant).check(AccessFlags.READ, read.offset, read.left);
            if (slice.isOfReadOnlyFile()) {
                read.cold = new FileRead(slice, read.offset, read.left);
                job.add(read.cold);
                total += read.left;
            }
        }
        FileRead.start(context, job);
    }

    private void updateWord(LocalGrant grant, int kind, long offset, long operand, long compare) {
        boolean stores = kind == RmaFrames.ATOMIC_WRITE;
        RegionSlice slice = grant.check(stores ? AccessFlags.WRITE : AccessFlags.ATOMIC, offset, Long.BYTES);
        require((slice.address() + offset) % Long.BYTES == 0, "an atomic is not aligned");
        require(stores || !slice.hasDeviceAtomics(), "it asked for an atomic that is the device's to do");
        slice.checkCopy(offset, Long.BYTES, true);
        ByteBuffer memory = slice.memory().buffer(slice.start() + offset);
        int at = NativeMemory.index(slice.start() + offset);
        if (stores) {
            AtomicAccess.putLongRelease(memory, at, operand);
            written(slice, offset, Long.BYTES);
            answer(0);
            return;
        }
        long old = kind == RmaFrames.FETCH_AND_ADD
                ? AtomicAccess.fetchAndAdd(memory, at, operand)
                : AtomicAccess.compareAndSwap(memory, at, compare, operand);
        written(slice, offset, Long.BYTES);
        int index = answer(Long.BYTES);
        control.bytes().putLong(index, old);
    }

    private static void written(RegionSlice slice, long offset, int length) {
        GroupCommitter committer = slice.committer();
        if (committer != null) {
            committer.afterEmulatedWrite(slice.start() + offset, length);
        }
    }

    private void persist(RegionSlice slice, long offset, long length, long ticket) {
        require(slice.committer() != null, "it asked for plain memory to be persisted");
        require(++persisting <= RmaFrames.MAX_IN_FLIGHT, "it has too many flushes in flight");
        GroupCommitter committer = requireNonNull(slice.committer());
        committer.persist(
                slice.start() + offset,
                length,
                error -> context.execute(() -> {
                    persisting--;
                    answerPersisted(ticket, error == null ? null : committer.failure());
                }));
    }

    private void answerPersisted(long ticket, @Nullable String failure) {
        control.addAnswer(
                Frames.PERSISTED,
                outcome(Long.BYTES, failure == null ? 0 : RmaFrames.STORAGE_FAILED, failure)
                        .putLong(0, ticket)
                        .array());
    }

    /** Returns room for {@code before} bytes, and then a status and its reason. */
    private static ByteBuffer outcome(int before, int status, @Nullable String failure) {
        byte[] reason = failure == null ? new byte[0] : failure.getBytes(UTF_8);
        return ByteBuffer.allocate(before + RmaFrames.ANSWER_HEADER + reason.length)
                .order(LITTLE_ENDIAN)
                .putInt(before, status)
                .put(before + RmaFrames.ANSWER_HEADER, reason);
    }

    /** Queues a successful answer, and returns the index of its {@code length} bytes. */
    private int answer(int length) {
        control.countAnswer();
        int index = control.add(Frames.ANSWER, RmaFrames.ANSWER_HEADER + length);
        control.bytes().putInt(index, 0);
        return index + RmaFrames.ANSWER_HEADER;
    }
}
