package io.reactorrdma.internal.bootstrap;

import io.reactorrdma.error.InvalidArgumentException;
import io.reactorrdma.error.UnsupportedException;
import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import java.security.SecureRandom;
import java.util.concurrent.atomic.AtomicLong;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;

/** A shared secret, and the challenges for it. Only making one reads from the system, so a poller can use it. */
public final class Secret {
    /** Of a challenge, and of a signature. */
    public static final int LENGTH = 32;

    private static final int MIN_LENGTH = 16;
    private static final String ALGORITHM = "HmacSHA256";

    private final SecretKeySpec key;
    private final SecretKeySpec seed;
    private final AtomicLong challenges = new AtomicLong();

    public Secret(byte[] bytes) {
        if (bytes.length < MIN_LENGTH) {
            throw new InvalidArgumentException("A secret of " + bytes.length + " bytes is too easy to guess. Give "
                    + MIN_LENGTH + " or more, such as what `openssl rand -hex 32` prints.");
        }
        byte[] random = new byte[LENGTH];
        new SecureRandom().nextBytes(random);
        key = new SecretKeySpec(bytes, ALGORITHM);
        seed = new SecretKeySpec(random, ALGORITHM);
        nextChallenge(); // loads the provider
    }

    /** Returns bytes that nobody can foresee, and that never come again. */
    public byte[] nextChallenge() {
        return sign(
                seed,
                ByteBuffer.allocate(Long.BYTES)
                        .putLong(challenges.incrementAndGet())
                        .array());
    }

    public byte[] sign(byte[] text) {
        return sign(key, text);
    }

    private static byte[] sign(SecretKeySpec with, byte[] text) {
        try {
            Mac mac = Mac.getInstance(ALGORITHM);
            mac.init(with);
            return mac.doFinal(text);
        } catch (GeneralSecurityException e) {
            throw new UnsupportedException("A secret needs " + ALGORITHM + ". Add a security provider that has it.", e);
        }
    }
}
