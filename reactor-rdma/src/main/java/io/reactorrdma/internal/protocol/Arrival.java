package io.reactorrdma.internal.protocol;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.reactorrdma.connection.Envelope;
import io.reactorrdma.connection.Message;
import java.nio.ByteBuffer;
import java.util.OptionalInt;

/** A whole message that has arrived, in a receive buffer or in an array of its own. */
final class Arrival {
    /** Little-endian. */
    ByteBuffer bytes = Heap.NOTHING;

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

    /** Whether the bytes are a whole array that nothing else will use. */
    boolean owned;

    /** Returns the same message in an array of its own. */
    Arrival keep() {
        Arrival kept = new Arrival();
        kept.bytes = owned ? bytes : ByteBuffer.wrap(copy()).order(LITTLE_ENDIAN);
        kept.length = length;
        kept.hasImmediate = hasImmediate;
        kept.immediate = immediate;
        kept.tagged = tagged;
        kept.tag = tag;
        kept.cost = cost;
        kept.owned = true;
        return kept;
    }

    Message toMessage() {
        Message message = Message.wrap(owned ? bytes.array() : copy());
        message = tagged ? message.withTag(tag) : message;
        return hasImmediate ? message.withImmediate(immediate) : message;
    }

    Envelope toEnvelope() {
        record Seen(long tag, int length, OptionalInt immediate) implements Envelope {}
        return new Seen(tag, length, hasImmediate ? OptionalInt.of(immediate) : OptionalInt.empty());
    }

    private byte[] copy() {
        byte[] array = new byte[length];
        bytes.get(index, array);
        return array;
    }
}
