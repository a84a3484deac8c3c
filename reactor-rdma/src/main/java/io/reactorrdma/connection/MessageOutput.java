package io.reactorrdma.connection;

import io.reactorrdma.error.InvalidStateException;
import io.reactorrdma.error.LimitException;
import io.reactorrdma.memory.Slice;
import java.nio.ByteBuffer;

/**
 * What an encoder writes one message to, from its first byte to its last. Numbers are little-endian, as a decoder's
 * {@link Slice} reads them.
 *
 * <p>It is valid only during the encoder's call, and on that thread: other use throws {@link InvalidStateException}.
 * Writing more than the connection's {@code maxMessageSize} throws {@link LimitException}.
 */
public interface MessageOutput {
    MessageOutput putByte(byte value);

    MessageOutput putShort(short value);

    MessageOutput putInt(int value);

    MessageOutput putLong(long value);

    default MessageOutput putFloat(float value) {
        return putInt(Float.floatToRawIntBits(value));
    }

    default MessageOutput putDouble(double value) {
        return putLong(Double.doubleToRawLongBits(value));
    }

    /** Copies {@code length} bytes of {@code source}, starting at {@code index}. */
    MessageOutput put(byte[] source, int index, int length);

    default MessageOutput put(byte[] source) {
        return put(source, 0, source.length);
    }

    /** Copies what remains of {@code source}, whose position does not move. */
    MessageOutput put(ByteBuffer source);

    /** Copies all of {@code source}. */
    MessageOutput put(Slice source);
}
