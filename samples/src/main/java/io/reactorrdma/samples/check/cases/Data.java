package io.reactorrdma.samples.check.cases;

import java.nio.ByteBuffer;
import java.util.SplittableRandom;

/** Bytes that both ends can make, and that differ with the round, the case and the run. */
record Data(long seed) {
    byte[] bytes(int round, int length) {
        byte[] bytes = new byte[length];
        random(round).nextBytes(bytes);
        return bytes;
    }

    ByteBuffer buffer(int round, int length) {
        return ByteBuffer.wrap(bytes(round, length));
    }

    long word(int round) {
        return random(round).nextLong();
    }

    int immediate(int round) {
        return random(round).nextInt();
    }

    /** Keeps strangers and other runs off the listener. */
    byte[] secret() {
        return bytes(Integer.MIN_VALUE, 32);
    }

    private SplittableRandom random(int round) {
        return new SplittableRandom(seed + round);
    }
}
