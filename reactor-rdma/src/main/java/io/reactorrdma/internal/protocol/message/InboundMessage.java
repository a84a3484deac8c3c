package io.reactorrdma.internal.protocol.message;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.reactorrdma.connection.Envelope;
import io.reactorrdma.connection.Message;
import io.reactorrdma.internal.memory.BorrowedSlice;
import io.reactorrdma.internal.protocol.codec.HeapBuffers;
import java.nio.ByteBuffer;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/** A whole message that has arrived, in a receive buffer or in an array of its own. */
public final class InboundMessage {
    /** The message is at {@link #index} here, unless it has an array. Little-endian. */
    ByteBuffer buffer = HeapBuffers.NOTHING;

    /** All of the message, which nothing else will use. */
    byte @Nullable [] array;

    int index;
    int length;
    boolean hasImmediate;
    int immediate;
    boolean tagged;
    long tag;

    /** Its place among the tagged messages. */
    long sequence;

    /** What consuming it renews of the window. */
    int cost;

    /** Storing a reference costs a barrier of the collector's, and this one seldom changes. */
    @SuppressWarnings("ReferenceEquality")
    void setBuffer(ByteBuffer bytes) {
        if (buffer != bytes) {
            buffer = bytes;
        }
    }

    /** Lends its bytes, until {@link BorrowedSlice#takeBack}. */
    public void lendTo(BorrowedSlice slice) {
        slice.lend(array == null ? buffer : ByteBuffer.wrap(array).order(LITTLE_ENDIAN), index, length);
    }

    /** Returns the same message in an array of its own. */
    InboundMessage keep() {
        InboundMessage kept = new InboundMessage();
        kept.array = toArray();
        kept.length = length;
        kept.hasImmediate = hasImmediate;
        kept.immediate = immediate;
        kept.tagged = tagged;
        kept.tag = tag;
        kept.cost = cost;

        return kept;
    }

    public Message toMessage() {
        Message message = Message.wrap(toArray());
        message = tagged ? message.withTag(tag) : message;
        return hasImmediate ? message.withImmediate(immediate) : message;
    }

    Envelope toEnvelope() {
        record Seen(long tag, int length, OptionalInt immediate) implements Envelope {}
        return new Seen(tag, length, hasImmediate ? OptionalInt.of(immediate) : OptionalInt.empty());
    }

    private byte[] toArray() {
        if (array != null) {
            return array;
        }
        byte[] copy = new byte[length];
        buffer.get(index, copy);
        return copy;
    }
}
