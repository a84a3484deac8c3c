package io.reactorrdma.internal.protocol.codec;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.reactorrdma.error.InvalidArgumentException;
import io.reactorrdma.error.LimitException;
import io.reactorrdma.internal.transport.ChannelErrors;
import java.nio.ByteBuffer;

/** Text on the wire. */
public final class TextCodec {
    public static final int MAX_SHOWN = 500;

    private TextCodec() {}

    public static String read(ByteBuffer bytes, int index, int length) {
        return UTF_8.decode(bytes.slice(index, length)).toString();
    }

    /** Reads a peer's words so that they can stand in a message or a log line. */
    public static String printable(ByteBuffer bytes, int index, int length) {
        return ChannelErrors.printable(read(bytes, index, Math.min(length, MAX_SHOWN)));
    }

    /** Returns the text in UTF-8, or throws if it is too long or would not come back the same. */
    public static byte[] encode(String what, String text, int maxBytes) {
        byte[] bytes = text.getBytes(UTF_8);
        if (bytes.length > maxBytes) {
            throw new LimitException(
                    what + " has " + bytes.length + " bytes in UTF-8, and " + maxBytes + " is the most. Shorten it.");
        }
        if (!new String(bytes, UTF_8).equals(text)) {
            throw new InvalidArgumentException(what + " has half of a surrogate pair. Give well-formed text.");
        }
        return bytes;
    }
}
