package io.reactorrdma.internal.protocol;

import static io.reactorrdma.internal.transport.Violations.require;

import io.reactorrdma.internal.bootstrap.Secret;
import java.nio.ByteBuffer;
import java.security.MessageDigest;

/** One end's part in proving a secret. A proof signs its maker's role and both challenges, so it is good only once. */
final class HmacAuthenticator {
    private static final byte CLIENT = 'C';
    private static final byte SERVER = 'S';

    private final Secret secret;
    private final boolean isClient;
    private final byte[] ours;
    private final byte[] theirs = new byte[Secret.LENGTH];

    HmacAuthenticator(Secret secret, boolean isClient) {
        this.secret = secret;
        this.isClient = isClient;
        ours = secret.nextChallenge();
    }

    byte[] challenge() {
        return ours;
    }

    void onChallenge(ByteBuffer bytes, int index, int length) {
        require(length == Secret.LENGTH, "its challenge has the wrong length");
        bytes.get(index, theirs);
    }

    byte[] proof() {
        return proofOf(isClient);
    }

    boolean accepts(ByteBuffer bytes, int index, int length) {
        require(length == Secret.LENGTH, "its proof has the wrong length");
        byte[] given = new byte[length];
        bytes.get(index, given);
        return MessageDigest.isEqual(given, proofOf(!isClient));
    }

    private byte[] proofOf(boolean client) {
        return secret.sign(ByteBuffer.allocate(1 + 2 * Secret.LENGTH)
                .put(client ? CLIENT : SERVER)
                .put(isClient ? ours : theirs)
                .put(isClient ? theirs : ours)
                .array());
    }
}
