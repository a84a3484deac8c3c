package io.reactorrdma.internal.bootstrap;

import io.reactorrdma.error.InvalidArgumentException;

/** A shared secret, and the challenges for it. Only making one reads from the system, so a poller can use it. */
public final class Secret {
    /** Of a challenge, and of a signature. */
    public static final int LENGTH = Nonces.LENGTH;

    private static final int MIN_LENGTH = 16;

    private final byte[] key;
    private final Nonces challenges = new Nonces();

    public Secret(byte[] bytes) {
        if (bytes.length < MIN_LENGTH) {
            throw new InvalidArgumentException("A secret of " + bytes.length + " bytes is too easy to guess. Give "
                    + MIN_LENGTH + " or more, such as what `openssl rand -hex 32` prints.");
        }
        key = bytes.clone();
    }

    public byte[] nextChallenge() {
        return challenges.next();
    }

    public byte[] sign(byte[] text) {
        return Nonces.sign(key, text);
    }
}
