package io.reactorrdma.internal.protocol.codec;

import static io.reactorrdma.internal.transport.Violations.require;
import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.reactorrdma.error.LimitException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;

/** The body of an OPEN frame: keys and values by turns, each a length (2) and UTF-8. */
public final class MetadataCodec {
    public static final int MAX_BYTES = 16 << 10;

    /** What an entry takes of the heap besides its text. */
    private static final int ENTRY_COST = 128;

    private MetadataCodec() {}

    /** Returns what metadata is charged to the memory budget. */
    public static long costOf(Map<String, String> metadata) {
        return metadata.entrySet().stream()
                .mapToLong(entry -> ENTRY_COST
                        + (long) entry.getKey().length()
                        + entry.getValue().length())
                .sum();
    }

    /** Throws if the metadata is too long. */
    public static byte[] encode(Map<String, String> metadata) {
        ByteBuffer body =
                ByteBuffer.allocate(metadata.isEmpty() ? 0 : MAX_BYTES).order(LITTLE_ENDIAN);
        metadata.forEach((key, value) -> {
            put(body, key);
            put(body, value);
        });
        return Arrays.copyOf(body.array(), body.position());
    }

    private static void put(ByteBuffer body, String text) {
        byte[] bytes = TextCodec.encode("A metadata entry", text, MAX_BYTES);
        if (Short.BYTES + bytes.length > body.remaining()) {
            throw new LimitException("The metadata has more than " + MAX_BYTES + " bytes. Send the rest in a message.");
        }
        body.putShort((short) bytes.length).put(bytes);
    }

    public static Map<String, String> decode(ByteBuffer bytes, int index, int length) {
        require(length <= MAX_BYTES, "its metadata is too long");
        ByteBuffer body = bytes.slice(index, length).order(LITTLE_ENDIAN);
        Map<String, String> metadata = new LinkedHashMap<>();
        while (body.hasRemaining()) {
            metadata.put(next(body), next(body));
        }
        return Collections.unmodifiableMap(metadata);
    }

    private static String next(ByteBuffer body) {
        require(body.remaining() >= Short.BYTES, "its metadata is cut short");
        int length = Short.toUnsignedInt(body.getShort());
        require(length <= body.remaining(), "its metadata is cut short");
        String text = TextCodec.read(body, body.position(), length);
        body.position(body.position() + length);
        return text;
    }
}
