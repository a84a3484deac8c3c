package io.reactorrdma.internal.protocol.codec;

import static io.reactorrdma.internal.transport.Violations.require;

import io.reactorrdma.internal.transport.MessageChannel;
import java.nio.ByteBuffer;

/** The types and the layout of frames. All numbers are little-endian. docs/wire-protocol.md has their meaning. */
public final class Frames {
    /** A frame header: the type in the low byte, and the length of the body above it. */
    public static final int HEADER = 4;

    /** What the header can hold. */
    public static final int MAX_LENGTH = (1 << 24) - 1;

    /** The longest body of a frame that is not part of a message. */
    public static final int MAX_CONTROL = 128 << 10;

    public static final int MESSAGE = 1;
    public static final int MESSAGE_START = 2;
    public static final int MESSAGE_MORE = 3;
    public static final int MESSAGE_ABANDON = 4;
    public static final int WRITTEN_START = 5;
    public static final int WRITTEN_MORE = 6;
    public static final int WRITE_RING_WANTED = 7;
    public static final int WRITE_RING = 8;
    public static final int WRITE_RING_READ = 9;
    public static final int WINDOW_WANTED = 10;
    public static final int WINDOW_RESIZED = 11;
    public static final int WINDOW_RETURNED = 12;
    public static final int GRANT = 13;
    public static final int REVOKE = 14;
    public static final int REVOKED = 15;
    public static final int STORAGE_FAILED = 16;
    public static final int REQUEST = 17;
    public static final int ANSWER = 18;
    public static final int READ_DATA = 19;
    public static final int PERSISTED = 20;
    public static final int NOTIFICATION_CREDIT = 21;
    public static final int CHALLENGE = 22;
    public static final int PROOF = 23;
    public static final int OPEN = 24;
    public static final int READY = 25;
    public static final int REFUSE = 26;
    public static final int CLOSE = 27;
    public static final int END = 28;
    public static final int FINISHED = 29;
    public static final int FINISHED_ACK = 30;
    public static final int BYE = 31;
    public static final int PING = 32;
    public static final int PONG = 33;
    public static final int PART = 34;
    public static final int LAST_PART = 35;
    public static final int MOVE = 36;
    public static final int STAY = 37;
    public static final int JOIN = 38;
    public static final int CALL_START = 39;
    public static final int CALL_MORE = 40;
    public static final int CALL_GO = 41;
    public static final int REPLY_START = 42;
    public static final int REPLY_MORE = 43;
    public static final int REPLY_GO = 44;
    public static final int CALL_CANCEL = 45;
    public static final int CALL_RETURNED = 46;
    public static final int CALL_LIMIT = 47;
    public static final int CALL_CONTEXT = 48;
    public static final int ABORT = 49;

    /** What precedes the bytes of a MESSAGE_START: the message's length (4), flags (4), immediate (4), tag (8). */
    public static final int START_HEADER = 20;

    public static final int START_FLAGS = 4;
    public static final int START_IMMEDIATE = 8;
    public static final int START_TAG = 12;
    public static final int HAS_IMMEDIATE = 1;
    public static final int HAS_TAG = 1 << 1;

    /** What stands for the bytes of a part that is in the write ring: its position (8) and its length (4). */
    public static final int RING_REFERENCE = 12;

    /** The size of a write ring is a multiple of this. */
    public static final int WRITE_RING_UNIT = 2 << 20;

    /** What a message costs of the receive window besides its bytes, so that empty ones are bounded too. */
    public static final int MESSAGE_COST = 64;

    private Frames() {}

    public static int header(int type, int length) {
        return type | (length << Byte.SIZE);
    }

    public static int type(int header) {
        return header & 0xff;
    }

    public static int length(int header) {
        return header >>> Byte.SIZE;
    }

    /** Claims a frame in room that has been found, and returns the index of its body. */
    public static int claim(MessageChannel channel, int type, int length) {
        int index = channel.claim(HEADER + length);
        channel.bytes().putInt(index, header(type, length));
        return index + HEADER;
    }

    /** Returns the number that a body starts with. */
    public static long number(ByteBuffer bytes, int index, int length) {
        require(length >= Long.BYTES, "a frame is cut short");
        return bytes.getLong(index);
    }

    /** Returns the index in a write ring of a position, which counts on past its end. */
    public static int ringIndex(long position, int ringSize) {
        return Math.floorMod(position, ringSize);
    }
}
