package io.reactorrdma.samples.support;

import io.reactorrdma.Rdma;
import io.reactorrdma.connection.Message;
import io.reactorrdma.connection.MessageOutput;
import io.reactorrdma.memory.Region;
import io.reactorrdma.memory.Slice;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.SplittableRandom;

/**
 * A cycle of payloads of one size that differ from each other and that both ends can make, so that a receiver can check
 * what it gets without slowing the sender. One thread checks at a time.
 */
public final class Payloads implements AutoCloseable {
    /** Up to here, a payload is written and compared word by word. */
    private static final int SMALL = 256;
    /** A payload of this size is taken field by field with no loop, as a codec takes a record. */
    public static final int RECORD = 64;

    /** A longer read is checked at both ends every time, and whole this often. */
    private static final int WHOLE_EVERY = 256;

    /** A longer payload is best sent as a slice. */
    public static final int SENT_FROM_HEAP = 4 << 10;

    private final int size;
    private final int mask;
    private final boolean isWords;
    private final Region region;
    private final Slice[] slices;
    private final Message[] messages;
    private final ByteBuffer[] views;
    private final long[][] words;

    public Payloads(Rdma rdma, int size) {
        this.size = size;
        int cycle = size <= SENT_FROM_HEAP ? 64 : 2;
        mask = cycle - 1;
        isWords = size <= SMALL && size % Long.BYTES == 0;
        region = rdma.allocate((long) cycle * size);
        slices = new Slice[cycle];
        messages = new Message[cycle];
        views = new ByteBuffer[cycle];

        words = new long[cycle][Math.min(size, SMALL) / Long.BYTES];
        for (int i = 0; i < cycle; i++) {
            slices[i] = region.slice((long) i * size, size);
            views[i] = slices[i].asByteBuffer();
            fill(views[i], i);
            views[i].asLongBuffer().get(words[i]);
            messages[i] = size <= SENT_FROM_HEAP ? Message.of(views[i]) : Message.of(slices[i]);
        }
    }

    private static void fill(ByteBuffer target, int seed) {
        SplittableRandom random = new SplittableRandom(seed);
        int at = 0;
        for (; at + Long.BYTES <= target.capacity(); at += Long.BYTES) {
            target.putLong(at, random.nextLong());
        }
        for (; at < target.capacity(); at++) {
            target.put(at, (byte) (seed + at + 1));
        }
    }

    /** Returns a small number that stands for the same payload. */
    public int index(long sequence) {
        return (int) sequence & mask;
    }

    public Slice slice(long sequence) {
        return slices[index(sequence)];
    }

    public Message message(long sequence) {
        return messages[index(sequence)];
    }

    /** Returns the bytes, which must not be changed. Use only absolute methods. */
    public ByteBuffer bytes(long sequence) {
        return views[index(sequence)];
    }

    /** Returns the little-endian words that a payload begins with: all of it, up to 256 bytes. */
    public long[] words(long sequence) {
        return words[index(sequence)];
    }

    /** Writes a payload anew. */
    public void encode(int index, MessageOutput out) {
        if (size == RECORD) {
            long[] fields = words[index];
            out.putLong(fields[0]);
            out.putLong(fields[1]);
            out.putLong(fields[2]);
            out.putLong(fields[3]);
            out.putLong(fields[4]);
            out.putLong(fields[5]);
            out.putLong(fields[6]);
            out.putLong(fields[7]);
        } else if (isWords) {
            for (long word : words[index]) {
                out.putLong(word);
            }
        } else {
            out.put(views[index]);
        }
    }

    /** Throws unless every byte of {@code actual} is that of the payload with this number. */
    public void check(Slice actual, long sequence) {
        require(actual.length() == size && isWhole(actual, index(sequence)), sequence);
    }

    /** Throws unless {@code actual}, from the read with this number, is the first payload. */
    public void checkFirst(Slice actual, long sequence) {
        require((size <= SMALL || sequence % WHOLE_EVERY == 0) ? isWhole(actual, 0) : hasFirstEnds(actual), sequence);
    }

    /** Throws unless a payload was found the same. */
    public static void require(boolean same, long sequence) {
        if (!same) {
            throw new Failure("The data check failed: payload " + sequence + " is not what was sent.");
        }
    }

    private boolean isWhole(Slice actual, int index) {
        if (size == RECORD) {
            return isRecord(actual, words[index]);
        }
        return size <= SMALL
                ? isSmall(actual, index)
                : actual.viewAsByteBuffer(ByteOrder.LITTLE_ENDIAN).mismatch(views[index]) < 0;
    }

    private static boolean isRecord(Slice actual, long[] fields) {
        return actual.getLong(0) == fields[0]
                && actual.getLong(8) == fields[1]
                && actual.getLong(16) == fields[2]
                && actual.getLong(24) == fields[3]
                && actual.getLong(32) == fields[4]
                && actual.getLong(40) == fields[5]
                && actual.getLong(48) == fields[6]
                && actual.getLong(56) == fields[7];
    }

    private boolean isSmall(Slice actual, int index) {
        long[] expected = words[index];
        long difference = 0;
        for (int i = 0; i < expected.length; i++) {
            difference |= actual.getLong((long) i * Long.BYTES) ^ expected[i];
        }
        for (int at = expected.length * Long.BYTES; at < size; at++) {
            difference |= actual.getByte(at) ^ views[index].get(at);
        }
        return difference == 0;
    }

    private boolean hasFirstEnds(Slice actual) {
        int last = size - Long.BYTES;
        return actual.getLong(0) == views[0].getLong(0) && actual.getLong(last) == views[0].getLong(last);
    }

    /** Spoils both ends of a slice, so that only a new transfer can pass {@link #checkFirst}. */
    public void spoil(Slice target) {
        if (size > 0) {
            ByteBuffer expected = views[0];
            target.putByte(0, (byte) ~expected.get(0));
            target.putByte(size - 1L, (byte) ~expected.get(size - 1));
        }
    }

    @Override
    public void close() {
        region.close();
    }
}
