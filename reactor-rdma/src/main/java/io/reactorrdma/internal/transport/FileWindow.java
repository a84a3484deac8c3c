package io.reactorrdma.internal.transport;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.internal.memory.RegionSlice;
import java.nio.ByteBuffer;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The part of a read-only file's slice that an operation is about to send. It serves one operation at a time.
 * Event loop only.
 */
public final class FileWindow {
    /** How much can be copied from a position that it covers. */
    public static final int REACH = MessageChannel.MAX_PACKET;

    private static final int SIZE = 4 * REACH;

    /** @param pending what is bringing the bytes, if they were not in the page cache */
    private record Part(
            Object owner,
            RegionSlice slice,
            long from,
            ByteBuffer cached,
            @Nullable FileRead pending) {}

    private final ChannelContext context;
    private @Nullable Part part;

    public FileWindow(ChannelContext context) {
        this.context = context;
    }

    /** Returns whether the bytes at a position of a pinned slice are here, and else has them come; or throws. */
    @SuppressWarnings("ReferenceEquality") // the same operation's, and so no older than it
    public boolean covers(Object owner, RegionSlice slice, long position) {
        if (part == null
                || part.owner != owner
                || part.slice != slice
                || position < part.from
                || Math.min(position + REACH, slice.length()) > part.from + SIZE) {
            part = load(owner, slice, position);
        }
        FileRead pending = part.pending;
        if (pending != null && pending.isDone()) {
            part = new Part(owner, slice, part.from, pending.bytes(), null);
        }
        return part.pending == null;
    }

    private Part load(Object owner, RegionSlice slice, long position) {
        int length = (int) Math.min(SIZE, slice.length() - position);
        ByteBuffer bytes = ByteBuffer.allocate(length);
        FileRead pending = null;
        if (!requireNonNull(slice.memory().file()).tryRead(slice.start() + position, bytes, 0, length)) {
            pending = new FileRead(slice, position, length);
            FileRead.start(context, List.of(pending));
        }
        return new Part(owner, slice, position, bytes, pending);
    }

    /** Copies from the position that was covered last. */
    public void copyTo(long position, ByteBuffer target, int index, int count) {
        Part here = requireNonNull(part);
        target.put(index, here.cached, (int) (position - here.from), count);
        if (position + count == here.slice.length()) {
            part = null;
        }
    }
}
