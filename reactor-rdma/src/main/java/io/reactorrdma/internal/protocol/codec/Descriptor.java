package io.reactorrdma.internal.protocol.codec;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.reactorrdma.error.AccessException;
import io.reactorrdma.error.InvalidArgumentException;
import io.reactorrdma.error.RdmaException;
import java.nio.ByteBuffer;

/**
 * The bytes that name a grant: a mark and a version (4), the grant's id (8), and a check (8) that ties the id to its
 * connection. The check catches mistakes and is no secret: a peer can reach only its own grants, whatever it names.
 */
public final class Descriptor {
    private static final int MARK = 0x475252; // "RRG"
    private static final int VERSION = 1;
    private static final int VERSION_SHIFT = 24;
    private static final int SIZE = 20;
    private static final long SPREAD = 0x9e3779b97f4a7c15L;

    private Descriptor() {}

    public static byte[] encode(long nonce, long id) {
        return ByteBuffer.allocate(SIZE)
                .order(LITTLE_ENDIAN)
                .putInt(MARK | (VERSION << VERSION_SHIFT))
                .putLong(id)
                .putLong(nonce ^ (id * SPREAD))
                .array();
    }

    /** Returns the id in a descriptor of the peer that has this nonce. */
    public static long decode(long nonce, byte[] descriptor) {
        ByteBuffer bytes = ByteBuffer.wrap(descriptor).order(LITTLE_ENDIAN);
        if (descriptor.length != SIZE || bytes.getInt(0) != (MARK | (VERSION << VERSION_SHIFT))) {
            throw new InvalidArgumentException("These " + descriptor.length + " bytes are not a version " + VERSION
                    + " descriptor. Pass exactly what Grant.descriptor() returned.");
        }
        long id = bytes.getLong(4);
        if (bytes.getLong(12) != (nonce ^ (id * SPREAD))) {
            throw new AccessException(
                    "This descriptor is not from this connection's peer. Open it on the connection that it was"
                            + " exposed to.",
                    RdmaException.Outcome.NOT_PERFORMED);
        }
        return id;
    }
}
