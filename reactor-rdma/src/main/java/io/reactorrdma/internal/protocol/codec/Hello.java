package io.reactorrdma.internal.protocol.codec;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.reactorrdma.error.ConnectFailedException;
import io.reactorrdma.internal.bootstrap.Settings;
import io.reactorrdma.internal.transport.VerbSet;
import java.nio.ByteBuffer;

/**
 * What each end says in the private data of its connect or accept.
 *
 * @param verbs the operations that it has natively
 * @param channelParameters what its message channel says to the other's
 * @param window the bytes of messages that it may come to take without demand
 * @param maxGrants the live grants that it keeps track of
 * @param nonce what ties its descriptors to this connection
 * @param flags bits of the constants here
 * @param ticket on a client that is moving to this device, what the server gave it; else 0
 */
public record Hello(
        VerbSet verbs,
        long channelParameters,
        int window,
        int maxMessageSize,
        int maxGrants,
        long nonce,
        int flags,
        long ticket) {
    /** It proves a secret, and wants one proved. */
    public static final int SECRET = 1;

    public static final int TLS = 1 << 1;

    /** After TLS has proved who the two ends are, it would go on in plaintext. */
    public static final int PLAINTEXT = 1 << 2;

    /** A client would move to a device. */
    public static final int MOVES = 1 << 3;
    /** Its messages are the parts of one stream of bytes, which stands in for a socket. */
    public static final int BYTE_STREAM = 1 << 4;

    private static final int MAGIC = 0x4d445252; // "RRDM"
    private static final int VERSION = 6;
    private static final int SIZE = 48;
    private static final int REFUSAL_HEADER = 5;
    private static final int MAX_REFUSAL = 140;

    /**
     * The magic, the version and the least length stay where they are, so that any other version can say that it
     * differs.
     */
    public byte[] encode() {
        return ByteBuffer.allocate(SIZE)
                .order(LITTLE_ENDIAN)
                .putInt(MAGIC)
                .put((byte) VERSION)
                .put((byte) VERSION)
                .putShort((short) flags)
                .putInt(verbs.bits())
                .putInt(window)
                .putInt(maxMessageSize)
                .putInt(maxGrants)
                .putLong(nonce)
                .putLong(channelParameters)
                .putLong(ticket)
                .array();
    }

    /**
     * Reads private data, which may be padded.
     *
     * @throws ConnectFailedException with a reason short enough for {@link #refusal}
     */
    public static Hello decode(byte[] data) {
        ByteBuffer bytes = ByteBuffer.wrap(data).order(LITTLE_ENDIAN);
        if (data.length < SIZE || bytes.getInt(0) != MAGIC) {
            throw new ConnectFailedException("One end is not a reactor-rdma Connection. Check the address.");
        }
        int version = Byte.toUnsignedInt(bytes.get(4));
        if (version != VERSION) {
            throw new ConnectFailedException("One end needs protocol version " + Math.max(version, VERSION)
                    + ", and the other has " + Math.min(version, VERSION) + ". Upgrade the older one.");
        }

        Hello hello = new Hello(
                new VerbSet(bytes.getInt(8)),
                bytes.getLong(32),
                bytes.getInt(12),
                bytes.getInt(16),
                bytes.getInt(20),
                bytes.getLong(24),
                Short.toUnsignedInt(bytes.getShort(6)),
                bytes.getLong(40));
        if (!hello.isSound()) {
            throw new ConnectFailedException("The limits in the handshake are out of range. Check the address.");
        }
        return hello;
    }

    public boolean has(int flag) {
        return (flags & flag) != 0;
    }

    /** Returns the same for a channel that turns out to have only these verbs. */
    public Hello limitedTo(VerbSet possible) {
        return new Hello(
                verbs.and(possible), channelParameters, window, maxMessageSize, maxGrants, nonce, flags, ticket);
    }

    private boolean isSound() {
        return window >= Settings.MIN_WINDOW + Frames.MESSAGE_COST
                && window <= Settings.MAX_BYTES + Frames.MESSAGE_COST
                && maxMessageSize >= 0
                && maxGrants >= 0;
    }

    /** Returns the private data of a reject. Verbs pads it, so it carries its own length. */
    public static byte[] refusal(String reason) {
        byte[] text = reason.getBytes(UTF_8);
        int length = Math.min(text.length, MAX_REFUSAL);
        return ByteBuffer.allocate(REFUSAL_HEADER + length)
                .order(LITTLE_ENDIAN)
                .putInt(MAGIC)
                .put((byte) length)
                .put(text, 0, length)
                .array();
    }

    /** Returns the reason in the private data of a reject. */
    public static String reasonOf(byte[] data) {
        ByteBuffer bytes = ByteBuffer.wrap(data).order(LITTLE_ENDIAN);
        if (data.length < REFUSAL_HEADER || bytes.getInt(0) != MAGIC) {
            return "It gave no reason. Check that it is a reactor-rdma Connection server, and see its log.";
        }
        return TextCodec.printable(
                bytes, REFUSAL_HEADER, Math.min(Byte.toUnsignedInt(bytes.get(4)), data.length - REFUSAL_HEADER));
    }
}
