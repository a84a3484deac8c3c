package io.reactorrdma.internal.wire;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.reactorrdma.error.ConnectFailedException;
import io.reactorrdma.internal.link.Settings;
import java.nio.ByteBuffer;

/**
 * What each end says in the private data of its connect or accept.
 *
 * @param abilities the operations that it has natively
 * @param credits the receives that it has posted
 * @param creditShift their size, as a power of two
 * @param window the bytes of messages that it may come to take without demand
 * @param maxGrants the live grants that it keeps track of
 * @param mtu that of its RoCE port, or 0
 * @param nonce what ties its descriptors to this connection
 * @param hasSecret whether it proves a secret, and wants one proved
 */
public record Hello(
        int abilities,
        int credits,
        int creditShift,
        int window,
        int maxMessageSize,
        int maxGrants,
        int mtu,
        long nonce,
        boolean hasSecret) {

    public static final int MIN_CREDITS = 4;
    public static final int MAX_CREDITS = 256;
    public static final int MIN_CREDIT_SHIFT = 9;
    public static final int MAX_CREDIT_SHIFT = 24;

    private static final int MAGIC = 0x4d445252; // "RRDM"
    private static final int VERSION = 2;
    private static final int SIZE = 48;
    private static final int BY_SECRET = 1;
    private static final int REFUSAL_HEADER = 5;
    private static final int MAX_REFUSAL = 140;

    public byte[] encode() {
        return ByteBuffer.allocate(SIZE)
                .order(LITTLE_ENDIAN)
                .putInt(MAGIC)
                .put((byte) VERSION) // the newest that we speak
                .put((byte) VERSION) // the oldest
                .put((byte) (hasSecret ? BY_SECRET : 0))
                .put((byte) creditShift)
                .putInt(credits)
                .putInt(0) // reserved
                .putInt(abilities)
                .putInt(window)
                .putInt(maxMessageSize)
                .putInt(0) // reserved
                .putInt(maxGrants)
                .putInt(mtu)
                .putLong(nonce)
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
        if (bytes.get(6) != 0 && bytes.get(6) != BY_SECRET) {
            throw new ConnectFailedException("One end requires authentication that the other lacks. Upgrade it.");
        }
        Hello hello = new Hello(
                bytes.getInt(16),
                bytes.getInt(8),
                bytes.get(7),
                bytes.getInt(20),
                bytes.getInt(24),
                bytes.getInt(32),
                bytes.getInt(36),
                bytes.getLong(40),
                bytes.get(6) == BY_SECRET);
        if (!hello.isSound()) {
            throw new ConnectFailedException("The limits in the handshake are out of range. Check the address.");
        }
        return hello;
    }

    private boolean isSound() {
        return credits >= MIN_CREDITS
                && credits <= MAX_CREDITS
                && creditShift >= MIN_CREDIT_SHIFT
                && creditShift <= MAX_CREDIT_SHIFT
                && window >= Settings.MIN_WINDOW + Frames.MESSAGE_COST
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
        return Texts.printable(
                bytes, REFUSAL_HEADER, Math.min(Byte.toUnsignedInt(bytes.get(4)), data.length - REFUSAL_HEADER));
    }
}
