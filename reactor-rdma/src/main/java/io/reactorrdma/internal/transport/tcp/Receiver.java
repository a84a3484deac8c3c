package io.reactorrdma.internal.transport.tcp;

import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** What takes the peer's sends, and the immediates of its writes. An exception ends the connection. */
interface Receiver {
    /** As {@link RecordReader.Sink#onHeader}, for a send. */
    ByteBuffer @Nullable [] onSend(RecordHeader header);

    /** A send is where {@link #onSend} wanted it, or a write with immediate has landed. */
    void onPlaced(RecordHeader header);

    default void onPacket(RecordHeader header, ByteBuffer bytes, int index) {}

    /** The socket has been read, and all that it brought has been dispatched. */
    default void afterReading() {}
}
