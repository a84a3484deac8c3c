package io.reactorrdma.internal.memory;

import io.reactorrdma.error.InvalidStateException;
import io.reactorrdma.error.UnsupportedException;
import io.reactorrdma.internal.loop.EventLoop;
import io.reactorrdma.internal.memory.durable.PersistQueue;
import io.reactorrdma.memory.Slice;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;

/** The read-only view of a message that a decoder is lent. One object serves every message of a subscriber. */
public final class BorrowedSlice extends AbstractSlice {
    private static final ByteBuffer NOTHING = ByteBuffer.allocate(0);

    /** The slice that was lent: this one, or the one that this was cut from. */
    private final BorrowedSlice root;

    /** The buffers that this loan has handed out. */
    private final List<ByteBuffer> views;
    /** In the root: whether {@link #takeBack} has views or an array to let go of. */
    private boolean holdsMore;

    private ByteBuffer bytes = NOTHING;
    /** That of {@link #bytes}, if it has one. */
    private byte @Nullable [] array;

    private int start;
    private long loan = -1;

    /** In the root: the loan that is valid now, if it has begun. */
    private long currentLoan;

    /** Plain: only the borrower can find it equal to the current thread. */
    private @Nullable Thread borrower;

    public BorrowedSlice() {
        root = this;
        views = new ArrayList<>();
    }

    private BorrowedSlice(BorrowedSlice parent, int offset, int length) {
        root = parent.root;
        views = parent.views;
        bytes = parent.bytes;
        array = parent.array;
        start = parent.start + offset;
        this.length = length;
        loan = parent.loan;
    }

    /** Makes this a view of part of a little-endian buffer, for this thread, until {@link #takeBack()}. */
    @SuppressWarnings("ReferenceEquality") // the same buffer, not the same bytes
    public void lend(ByteBuffer buffer, int index, int size) {
        // Storing a reference costs a barrier of the collector's, and these seldom change.
        if (bytes != buffer) {
            bytes = buffer;
            array = ArrayAccess.arrayOf(buffer);
            holdsMore = true;
        }
        if (borrower != Thread.currentThread()) {
            borrower = Thread.currentThread();
        }
        start = index;
        length = size;
        loan = currentLoan;
    }

    public void takeBack() {
        currentLoan++;
        if (holdsMore) {
            letGo();
        }
    }

    private void letGo() {
        holdsMore = false;
        views.forEach(view -> view.limit(0));
        views.clear();
        if (array != null && array.length > EventLoop.SCRATCH) {
            bytes = NOTHING;
            array = null;
        }
    }

    private int checkedIndex(long offset, int size) {
        checkOpen();
        try {
            return index(Objects.checkIndex(offset, length - size + 1)); // one comparison, where checkRange has three
        } catch (IndexOutOfBoundsException e) {
            throw outOfRange(offset, size);
        }
    }

    @Override
    public byte getByte(long offset) {
        return array == null ? super.getByte(offset) : array[checkedIndex(offset, Byte.BYTES)];
    }

    @Override
    public short getShort(long offset) {
        return array == null ? super.getShort(offset) : ArrayAccess.getShort(array, checkedIndex(offset, Short.BYTES));
    }

    @Override
    public int getInt(long offset) {
        return array == null ? super.getInt(offset) : ArrayAccess.getInt(array, checkedIndex(offset, Integer.BYTES));
    }

    @Override
    public long getLong(long offset) {
        return array == null ? super.getLong(offset) : ArrayAccess.getLong(array, checkedIndex(offset, Long.BYTES));
    }

    @Override
    public Slice slice(long offset, long size) {
        checkOpen();
        checkRange(offset, size);
        return new BorrowedSlice(this, (int) offset, (int) size);
    }

    @Override
    public ByteBuffer asByteBuffer() {
        throw new UnsupportedException(
                "A decoder's slice has no asByteBuffer(). Use copyToByteBuffer(order) for bytes to"
                        + " keep, or viewAsByteBuffer(order) to read them in place during"
                        + " the call. A Message's buffer is"
                        + " ByteOrder.BIG_ENDIAN, and a Slice's numbers are LITTLE_ENDIAN.");
    }

    @Override
    public ByteBuffer viewAsByteBuffer(ByteOrder order) {
        checkOpen();
        ByteBuffer view = bytes.slice(start, (int) length).asReadOnlyBuffer().order(order);
        views.add(view);
        root.holdsMore = true;
        return view;
    }

    @Override
    public Mono<Void> persist() {
        return Mono.error(PersistQueue::plainMemory);
    }

    @Override
    public Mono<Void> idle() {
        return Mono.empty();
    }

    @Override
    void checkOpen() {
        if (root.borrower != Thread.currentThread() || root.currentLoan != loan) {
            throw new InvalidStateException(
                    "A decoder's slice is valid only during the call. Copy what you need, or use receive().");
        }
    }

    @Override
    void beginWrite() {
        throw new InvalidStateException("A decoder's slice is read-only. Copy it to change it.");
    }

    @Override
    void endWrite() {}

    @Override
    ByteBuffer buffer(long offset) {
        return bytes;
    }

    @Override
    int index(long offset) {
        return start + (int) offset;
    }

    @Override
    long address() {
        return 0;
    }
}
