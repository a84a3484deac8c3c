package io.reactorrdma.internal.protocol.codec;

import io.reactorrdma.connection.Message;
import java.nio.ByteBuffer;
import java.util.OptionalInt;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/** Writes what precedes the bytes of a message that is more than one plain frame. */
public final class MessageHeader {
    private MessageHeader() {}

    /** Without a {@code message} it has no immediate and no tag. */
    public static void put(ByteBuffer bytes, int index, int length, @Nullable Message message, int moreFlags) {
        OptionalInt immediate = message == null ? OptionalInt.empty() : message.immediate();
        OptionalLong tag = message == null ? OptionalLong.empty() : message.tag();
        int flags = (immediate.isPresent() ? Frames.HAS_IMMEDIATE : 0) | (tag.isPresent() ? Frames.HAS_TAG : 0);
        bytes.putInt(index, length)
                .putInt(index + Frames.START_FLAGS, flags | moreFlags)
                .putInt(index + Frames.START_IMMEDIATE, immediate.orElse(0))
                .putLong(index + Frames.START_TAG, tag.orElse(0));
    }
}
