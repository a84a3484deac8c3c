package io.reactorrdma.memory;

import io.reactorrdma.error.InvalidArgumentException;
import io.reactorrdma.error.InvalidStateException;
import io.reactorrdma.error.StorageException;
import io.reactorrdma.error.UnsupportedException;
import io.reactorrdma.internal.annotation.CheckReturnValue;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import reactor.core.publisher.Mono;

/**
 * A range of memory with {@code long} offsets. Numbers are little-endian.
 *
 * <p>Any thread may use a slice, with the same need for synchronization as an array. An access out of bounds throws
 * {@link InvalidArgumentException}; one to memory that is closed or read-only throws {@link InvalidStateException}.
 * The acquire, release and atomic forms need an address that is a multiple of their size.
 */
public interface Slice {
    /** Returns the length in bytes. */
    long length();

    /** Returns a view of part of this slice, which is valid for as long as this one is. */
    Slice slice(long offset, long length);

    byte getByte(long offset);

    void putByte(long offset, byte value);

    short getShort(long offset);

    void putShort(long offset, short value);

    int getInt(long offset);

    void putInt(long offset, int value);

    long getLong(long offset);

    void putLong(long offset, long value);

    default float getFloat(long offset) {
        return Float.intBitsToFloat(getInt(offset));
    }

    default void putFloat(long offset, float value) {
        putInt(offset, Float.floatToRawIntBits(value));
    }

    default double getDouble(long offset) {
        return Double.longBitsToDouble(getLong(offset));
    }

    default void putDouble(long offset, double value) {
        putLong(offset, Double.doubleToRawLongBits(value));
    }

    /** Reads so that no later access of this thread comes before it. */
    int getIntAcquire(long offset);

    /** Writes so that no earlier access of this thread comes after it. */
    void putIntRelease(long offset, int value);

    /** Reads so that no later access of this thread comes before it. */
    long getLongAcquire(long offset);

    /** Writes so that no earlier access of this thread comes after it. */
    void putLongRelease(long offset, long value);

    /**
     * Adds, atomically also against peers, and returns the old value.
     *
     * @throws UnsupportedException on a region made for {@link Region.Atomics#DEVICE}
     */
    long fetchAndAdd(long offset, long delta);

    /**
     * Stores {@code update} if the word holds {@code expected}, atomically also against peers. Returns the old value.
     *
     * @throws UnsupportedException on a region made for {@link Region.Atomics#DEVICE}
     */
    long compareAndSwap(long offset, long expected, long update);

    /** Copies {@code length} bytes from {@code offset} into {@code target}, starting at {@code index}. */
    void get(long offset, byte[] target, int index, int length);

    /** Fills {@code target} from {@code offset}. */
    default void get(long offset, byte[] target) {
        get(offset, target, 0, target.length);
    }

    /** Fills what remains of {@code target} from {@code offset}, and advances its position. */
    void get(long offset, ByteBuffer target);

    /** Copies {@code length} bytes of {@code source}, starting at {@code index}, to {@code offset}. */
    void put(long offset, byte[] source, int index, int length);

    /** Copies all of {@code source} to {@code offset}. */
    default void put(long offset, byte[] source) {
        put(offset, source, 0, source.length);
    }

    /** Copies what remains of {@code source} to {@code offset}, and advances its position. */
    void put(long offset, ByteBuffer source);

    /** Copies all of {@code source} to {@code offset}. The two may overlap. */
    void put(long offset, Slice source);

    /**
     * Returns a little-endian view of this slice, which must be under 2 GiB. A view that outlives the slice cannot
     * crash the JVM, but it shows other bytes, and one of a pooled slice can overwrite the next borrower's.
     *
     * @throws UnsupportedException on a decoder's slice, which has the two methods below
     */
    ByteBuffer asByteBuffer();

    /** Returns a copy on the heap, which is yours to keep, of this slice, which must be under 2 GiB. */
    default ByteBuffer copyToByteBuffer(ByteOrder order) {
        ByteBuffer view = viewAsByteBuffer(order);
        return ByteBuffer.allocate(view.remaining()).order(order).put(view).flip();
    }

    /**
     * Like {@link #asByteBuffer()}, in the order given. It copies nothing. A decoder's view is read-only, and is empty
     * once the decoder has returned. What was sliced or duplicated from it then shows other bytes, so keep none of
     * that.
     */
    default ByteBuffer viewAsByteBuffer(ByteOrder order) {
        return asByteBuffer().order(order);
    }

    /**
     * Makes this slice of a {@code file} or {@code pmem} region durable, as it is at the subscription or later. Fails
     * with {@link StorageException} if the file cannot be written, and with {@link UnsupportedException} on plain
     * memory. Cancelling does not stop it. Signals on Reactor's bounded elastic scheduler.
     */
    @CheckReturnValue
    Mono<Void> persist();

    /** Like {@link #persist()}, for a range. */
    @CheckReturnValue
    default Mono<Void> persist(long offset, long length) {
        return Mono.defer(() -> slice(offset, length).persist());
    }

    /**
     * Completes when no operation, cancelled or not, is using this slice or one cut from it. Slices cut from one
     * slice are counted together; slices cut straight from a region are counted apart. Signals on the thread that ends
     * the last use.
     */
    @CheckReturnValue
    Mono<Void> idle();
}
