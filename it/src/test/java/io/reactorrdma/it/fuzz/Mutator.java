package io.reactorrdma.it.fuzz;

import static io.reactorrdma.it.support.RawPeer.frame;

import io.reactorrdma.internal.protocol.codec.Frames;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;

/** The choices of one round. That of the first round changes nothing, to show that the input starts out valid. */
final class Mutator {
    private static final long[] EDGES = {0, 1, 8, 64, 128, 256, 1 << 16, 1 << 24, 1L << 31, 1L << 32, Long.MIN_VALUE};

    final boolean isIdle;

    private final SplittableRandom random;

    Mutator(SplittableRandom random, boolean isIdle) {
        this.random = random;
        this.isIdle = isIdle;
    }

    boolean oneIn(int chances) {
        return !isIdle && random.nextInt(chances) == 0;
    }

    <T> T pick(List<T> choices) {
        return choices.get(random.nextInt(choices.size()));
    }

    /** Changes the body of a frame, and keeps its header true. */
    ByteBuffer mutate(ByteBuffer frame) {
        byte[] body = Arrays.copyOfRange(frame.array(), Frames.HEADER, frame.capacity());
        return frame(Frames.type(frame.getInt(0)), mutate(body));
    }

    /** Returns at most 8 bytes more than it is given. */
    byte[] mutate(byte[] valid) {
        byte[] bytes = valid.clone();
        for (int changes = isIdle ? 0 : 1 + random.nextInt(3); changes > 0; changes--) {
            int at = random.nextInt(Math.max(1, bytes.length));
            switch (bytes.length == 0 ? 0 : random.nextInt(8)) {
                case 0 -> bytes = Arrays.copyOf(bytes, valid.length + 1 + random.nextInt(8));
                case 1 -> bytes = Arrays.copyOf(bytes, at);
                case 2 -> bytes[at] ^= (byte) (1 << random.nextInt(8));
                case 3 -> bytes[at] = (byte) random.nextInt();
                case 4 -> bytes[at] = bytes[random.nextInt(bytes.length)];
                default -> putEdge(bytes, at);
            }
        }
        return bytes;
    }

    private void putEdge(byte[] bytes, int near) {
        int width = 1 << random.nextInt(4);
        int at = near & -Math.min(width, 4);
        long value = EDGES[random.nextInt(EDGES.length)] - random.nextInt(2);
        for (int i = 0; i < width && at + i < bytes.length; i++) {
            bytes[at + i] = (byte) (value >>> (8 * i));
        }
    }
}
