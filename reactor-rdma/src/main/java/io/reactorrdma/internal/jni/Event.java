package io.reactorrdma.internal.jni;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** A copy of a struct rr_event. */
@SuppressWarnings("ArrayRecordComponent") // never compared
public record Event(long id, long endpoint, Kind kind, int status, String device, String host, int port, byte[] data) {
    /** In the order of enum rr_event_kind. */
    public enum Kind {
        REQUEST,
        RESOLVED,
        CONNECTED,
        REJECTED,
        ENDED,
        PEER,
        DOORBELL
    }

    private static final int SIZE = 704;

    /** Returns room for one, for a native method to fill in. */
    public static ByteBuffer newBuffer() {
        return ByteBuffer.allocateDirect(SIZE);
    }

    /** Reads the one among a poller's records. */
    public static Event read(ByteBuffer shared) {
        return of(shared.slice(WorkRecords.BYTES + CompletionRecords.BYTES, SIZE));
    }

    public static Event of(ByteBuffer event) {
        event.order(ByteOrder.nativeOrder());
        byte[] data = new byte[(int) event.getLong(24)];
        event.get(448, data);
        return new Event(
                event.getLong(0),
                event.getLong(8),
                Kind.values()[event.getInt(16)],
                event.getInt(20),
                text(event, 32),
                text(event, 162),
                Short.toUnsignedInt(event.getShort(160)),
                data);
    }

    static String text(ByteBuffer event, int start) {
        int end = start;
        while (event.get(end) != 0) {
            end++;
        }
        return UTF_8.decode(event.slice(start, end - start)).toString();
    }
}
