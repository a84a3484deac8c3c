package io.reactorrdma.internal.bootstrap;

import io.reactorrdma.error.UnsupportedException;
import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import java.security.SecureRandom;
import java.util.concurrent.atomic.AtomicLong;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;

/** Bytes that nobody can foresee, and that never come again. Only making this reads from the system. Any thread. */
final class Nonces {
    static final int LENGTH = 32;

    private static final String ALGORITHM = "HmacSHA256";

    private final byte[] seed = new byte[LENGTH];
    private final AtomicLong count = new AtomicLong();

    Nonces() {
        new SecureRandom().nextBytes(seed);
        next(); // loads the provider
    }

    byte[] next() {
        return sign(
                seed,
                ByteBuffer.allocate(Long.BYTES).putLong(count.incrementAndGet()).array());
    }

    static byte[] sign(byte[] key, byte[] text) {
        try {
            Mac mac = Mac.getInstance(ALGORITHM);
            mac.init(new SecretKeySpec(key, ALGORITHM));
            return mac.doFinal(text);
        } catch (GeneralSecurityException e) {
            throw new UnsupportedException("This needs " + ALGORITHM + ". Add a security provider that has it.", e);
        }
    }
}
