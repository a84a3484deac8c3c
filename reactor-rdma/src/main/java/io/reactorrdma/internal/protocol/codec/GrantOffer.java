package io.reactorrdma.internal.protocol.codec;

import static io.reactorrdma.internal.transport.Violations.require;
import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.reactorrdma.internal.memory.AccessFlags;
import java.nio.ByteBuffer;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * The body of a GRANT frame.
 *
 * @param rights what the peer may do, in bits of {@link AccessFlags}
 * @param windowRights what of that it may do natively, and whether it may flush natively
 * @param durability how a durable flush can be done
 * @param misalignment how far the memory starts past a multiple of 8
 * @param windowBytes window {@code i} starts at offset {@code i * windowBytes - misalignment}, or at 0
 * @param windows an address and a key for each; none if the owner emulates everything
 */
@SuppressWarnings("ArrayRecordComponent") // never compared
public record GrantOffer(
        long id,
        @Nullable String name,
        long length,
        int rights,
        int windowRights,
        Durability durability,
        int misalignment,
        long windowBytes,
        long[] windows) {
    public static final int MAX_NAME = 255;
    public static final int MAX_WINDOWS = 4096;

    private static final int FIXED = 36;
    private static final int WINDOW = 2 * Long.BYTES;
    private static final int NAMED = 1;
    private static final int DURABLE = 1 << 1;
    private static final int DIRECT = 1 << 2;

    /** What makes the memory last. */
    public enum Durability {
        /** Nothing. */
        NONE,
        /** Its owner, when asked. */
        BY_OWNER,
        /** What the peer writes lasts as soon as it is visible. */
        DIRECT
    }

    public byte[] encode() {
        byte[] text = name == null ? new byte[0] : name.getBytes(UTF_8);
        ByteBuffer body = ByteBuffer.allocate(FIXED + text.length + windows.length * Long.BYTES)
                .order(LITTLE_ENDIAN)
                .putLong(id)
                .putLong(length)
                .putLong(windowBytes)
                .putInt((name == null ? 0 : NAMED)
                        | (durability == Durability.NONE ? 0 : DURABLE)
                        | (durability == Durability.DIRECT ? DIRECT : 0))
                .put((byte) rights)
                .put((byte) windowRights)
                .put((byte) misalignment)
                .put((byte) text.length)
                .putInt(windows.length / 2)
                .put(text);
        Arrays.stream(windows).forEach(body::putLong);
        return body.array();
    }

    public static GrantOffer decode(ByteBuffer bytes, int index, int size) {
        require(size >= FIXED, "a grant is cut short");
        ByteBuffer body = bytes.slice(index, size).order(LITTLE_ENDIAN);
        int nameLength = Byte.toUnsignedInt(body.get(31));
        int count = body.getInt(32);
        require(count >= 0 && count <= MAX_WINDOWS, "a grant has too many windows");
        require(size == FIXED + nameLength + count * WINDOW, "a grant has the wrong length");
        long[] windows = new long[2 * count];
        body.position(FIXED + nameLength).asLongBuffer().get(windows);
        GrantOffer offer = new GrantOffer(
                body.getLong(0),
                (body.getInt(24) & NAMED) == 0 ? null : TextCodec.read(body, FIXED, nameLength),
                body.getLong(8),
                body.get(28),
                body.get(29),
                durabilityOf(body.getInt(24)),
                body.get(30),
                body.getLong(16),
                windows);
        require(offer.isSound(), "a grant's windows do not match its length");
        return offer;
    }

    private static Durability durabilityOf(int flags) {
        if ((flags & DURABLE) == 0) {
            return Durability.NONE;
        }
        return (flags & DIRECT) == 0 ? Durability.BY_OWNER : Durability.DIRECT;
    }

    private boolean isSound() {
        if (length < 0 || length > Long.MAX_VALUE - Long.BYTES || misalignment < 0 || misalignment >= Long.BYTES) {
            return false;
        }
        if (windows.length == 0) {
            return windowRights == 0;
        }
        return length > 0
                && windowBytes > 0
                && windowBytes % Long.BYTES == 0
                && window(length - 1) == windows.length / 2 - 1;
    }

    /** Returns the same grant, with every operation left to the owner's poller. */
    public GrantOffer withoutWindows() {
        return new GrantOffer(id, name, length, rights, 0, durability, misalignment, windowBytes, new long[0]);
    }

    private long window(long offset) {
        return (offset + misalignment) / windowBytes;
    }

    /** Returns the remote address of an offset. */
    public long addressAt(long offset) {
        long window = window(offset);
        return windows[2 * (int) window] + offset - Math.max(0, window * windowBytes - misalignment);
    }

    public long keyAt(long offset) {
        return windows[2 * (int) window(offset) + 1];
    }

    /** Returns the bytes from an offset to the end of its window, were that a full one. */
    public long roomAt(long offset) {
        return windowBytes - (offset + misalignment) % windowBytes;
    }
}
