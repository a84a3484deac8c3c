package io.reactorrdma.internal.transport.tcp;

import static io.reactorrdma.internal.transport.Violations.require;

import java.nio.ByteBuffer;
import java.util.OptionalInt;

/** The header of the record that is being read. One object serves a whole connection. */
final class RecordHeader {
    int type;
    int length;
    int value;
    long address;
    long key;
    private int flags;

    /** Reads the part that every type has. */
    void read(ByteBuffer bytes, int index) {
        int first = bytes.getInt(index);
        type = first & 0xff;
        flags = first >>> Byte.SIZE;
        length = bytes.getInt(index + 4);
        value = bytes.getInt(index + 8);
        require(
                flags <= (Records.IMMEDIATE | Records.SIGNALLED) && length >= 0 && length <= Records.MAX_TRANSFER,
                "a record's header is out of range");
    }

    void readTarget(ByteBuffer bytes, int index) {
        address = bytes.getLong(index + Records.HEADER);
        key = bytes.getLong(index + Records.HEADER + Long.BYTES);
    }

    boolean has(int flag) {
        return (flags & flag) != 0;
    }

    OptionalInt immediate() {
        return has(Records.IMMEDIATE) ? OptionalInt.of(value) : OptionalInt.empty();
    }

    /** Returns a copy of the payload of a record that connects, accepts or rejects. */
    byte[] privateData(ByteBuffer bytes, int index) {
        byte[] data = new byte[length];
        bytes.get(index, data);
        return data;
    }
}
