package io.reactorrdma.bench.worker;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.reactorrdma.Rdma;
import io.reactorrdma.samples.support.Payloads;
import java.nio.ByteBuffer;

/** A peer's side of the payloads: the same bytes and the same check as ours, and a last message that counts them. */
final class Checker implements AutoCloseable {
    private static final int SMALL = 256;
    private static final long LAST = -1;

    private final Payloads payloads;
    private final int size;
    private long received;
    private boolean ended;

    /** Reads a little-endian word of a message. */
    interface Words<T> {
        long at(T message, int index);
    }

    Checker(Work work) {
        size = work.size();
        payloads = new Payloads(Rdma.shared(), size);
    }

    Payloads payloads() {
        return payloads;
    }

    long received() {
        return received;
    }

    boolean hasEnded() {
        return ended;
    }

    /** Returns the message that follows {@code count} others, as long as they are. */
    ByteBuffer last(long count) {
        return ByteBuffer.allocateDirect(size)
                .order(LITTLE_ENDIAN)
                .putLong(0, LAST)
                .putLong(Long.BYTES, count);
    }

    /** Checks a message, or its first words if it is long; then it returns true, and {@link #checkPart} follows. */
    <T> boolean check(T message, int offset, int length, Words<T> words) {
        Payloads.require(length == size, received);
        if (words.at(message, offset) == LAST) {
            Payloads.require(words.at(message, offset + Long.BYTES) == received, received);
            ended = true;
            return false;
        }
        long[] expected = payloads.words(received);
        if (size == Payloads.RECORD) {
            Payloads.require(isRecord(message, offset, words, expected), received++);
            return false;
        }
        long difference = 0;
        for (int i = 0; i < expected.length; i++) {
            difference |= words.at(message, offset + i * Long.BYTES) ^ expected[i];
        }
        Payloads.require(difference == 0, received++);
        return size > SMALL;
    }

    private static <T> boolean isRecord(T message, int offset, Words<T> words, long[] fields) {
        return words.at(message, offset) == fields[0]
                && words.at(message, offset + 8) == fields[1]
                && words.at(message, offset + 16) == fields[2]
                && words.at(message, offset + 24) == fields[3]
                && words.at(message, offset + 32) == fields[4]
                && words.at(message, offset + 40) == fields[5]
                && words.at(message, offset + 48) == fields[6]
                && words.at(message, offset + 56) == fields[7];
    }

    void checkPart(ByteBuffer part, int at) {
        Payloads.require(part.mismatch(payloads.bytes(received - 1).slice(at, part.remaining())) < 0, received - 1);
    }

    @Override
    public void close() {
        payloads.close();
    }
}
