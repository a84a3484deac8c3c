package io.reactorrdma.connection;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.reactorrdma.error.LimitException;
import io.reactorrdma.internal.annotation.CheckReturnValue;
import io.reactorrdma.memory.Slice;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/**
 * An immutable sequence of bytes, with an optional 32-bit immediate and an optional 64-bit tag. It has nothing to
 * release, and can be sent any number of times, on any number of connections.
 */
public final class Message {
    private static final byte[] NO_BYTES = {};

    private final byte[] bytes;
    private final @Nullable Slice slice;
    private final OptionalInt immediate;
    private final OptionalLong tag;

    private Message(byte[] bytes, @Nullable Slice slice, OptionalInt immediate, OptionalLong tag) {
        this.tag = tag;
        this.bytes = bytes;
        this.slice = slice;
        this.immediate = immediate;
    }

    /** Returns a message that holds a copy of {@code bytes}. */
    @CheckReturnValue
    public static Message of(byte[] bytes) {
        return wrap(bytes.clone());
    }

    /** Returns a message that holds a copy of what remains in {@code buffer}, whose position does not move. */
    @CheckReturnValue
    public static Message of(ByteBuffer buffer) {
        byte[] bytes = new byte[buffer.remaining()];
        buffer.get(buffer.position(), bytes);
        return wrap(bytes);
    }

    /** Returns a message that holds {@code text} in UTF-8. */
    @CheckReturnValue
    public static Message of(String text) {
        return wrap(text.getBytes(UTF_8));
    }

    /**
     * Returns a message that refers to {@code slice} and does not copy it. Leave the slice unchanged until the send has
     * ended or, after a cancel or a {@code trySend}, until it is {@linkplain Slice#idle() idle}. A slice of under
     * 2 KiB is copied as a publisher emits it, and by {@code trySend}.
     *
     * @throws LimitException if the slice is 2 GiB or longer
     */
    @CheckReturnValue
    public static Message of(Slice slice) {
        if (slice.length() > Integer.MAX_VALUE) {
            throw new LimitException("A message cannot hold " + slice.length()
                    + " bytes. Send it in parts, or expose the memory and let the peer read it.");
        }
        return new Message(NO_BYTES, slice, OptionalInt.empty(), OptionalLong.empty());
    }

    /** Returns a message that takes {@code bytes} over without a copy. Nobody may change them afterwards. */
    @CheckReturnValue
    public static Message wrap(byte[] bytes) {
        return new Message(requireNonNull(bytes, "bytes"), null, OptionalInt.empty(), OptionalLong.empty());
    }

    /** Returns the same bytes with an immediate. */
    @CheckReturnValue
    public Message withImmediate(int value) {
        return new Message(bytes, slice, OptionalInt.of(value), tag);
    }

    /** Returns the same bytes with a tag. Such a message goes to a tagged receive, and not to the peer's stream. */
    @CheckReturnValue
    public Message withTag(long value) {
        return new Message(bytes, slice, immediate, OptionalLong.of(value));
    }

    public OptionalLong tag() {
        return tag;
    }

    public OptionalInt immediate() {
        return immediate;
    }

    /** Returns the length in bytes. */
    public int length() {
        return slice == null ? bytes.length : (int) slice.length();
    }

    /** Returns the slice that this message was made of, if it was. A received message has none. */
    public Optional<Slice> slice() {
        return Optional.ofNullable(slice);
    }

    /** Returns a copy of the bytes. */
    public byte[] asByteArray() {
        if (slice == null) {
            return bytes.clone();
        }
        byte[] copy = new byte[length()];
        slice.get(0, copy);
        return copy;
    }

    /** Returns a read-only view of the bytes, big-endian as a new buffer is. */
    public ByteBuffer asByteBuffer() {
        return readOnly(slice == null ? ByteBuffer.wrap(bytes) : slice.viewAsByteBuffer(ByteOrder.BIG_ENDIAN));
    }

    /** A decoder's view is passed on as it is, since only that object is emptied when the decoder returns. */
    private static ByteBuffer readOnly(ByteBuffer view) {
        return view.isReadOnly() ? view : view.asReadOnlyBuffer();
    }

    /** Returns the bytes decoded as UTF-8. */
    public String asString() {
        return new String(slice == null ? bytes : asByteArray(), UTF_8);
    }

    @Override
    public String toString() {
        return "Message[" + length() + " bytes]";
    }
}
