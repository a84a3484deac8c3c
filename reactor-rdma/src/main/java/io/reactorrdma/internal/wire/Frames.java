package io.reactorrdma.internal.wire;

import io.reactorrdma.error.ProtocolViolationException;

/** The layout of a transfer: a header, and then frames. All numbers are little-endian. */
public final class Frames {
    /** The transfer header: credits (2), their size as a power of two (1), flags (1), window bytes renewed (4). */
    public static final int TRANSFER_HEADER = 8;

    public static final int CREDITS = 0;
    public static final int CREDIT_SHIFT = 2;
    public static final int TRANSFER_FLAGS = 3;
    public static final int RENEWED = 4;

    /** A transfer flag: larger receives would have let the sender send more. */
    public static final int WANTS_LARGER = 1;

    /** A frame header: the type in the low byte, and the length of the body above it. */
    public static final int HEADER = 4;

    /** The longest body of a frame that is not part of a message. */
    public static final int MAX_CONTROL = 128 << 10;

    public static final int MESSAGE = 1;
    public static final int MESSAGE_START = 2;
    public static final int MESSAGE_MORE = 3;
    public static final int MESSAGE_ABANDON = 4;
    public static final int END = 5;
    public static final int CLOSE = 6;
    public static final int FINISHED = 7;
    public static final int FINISHED_ACK = 8;
    public static final int OPEN = 9;
    public static final int READY = 10;
    public static final int REFUSE = 11;
    public static final int GRANT = 12;
    public static final int REVOKE = 13;
    public static final int REVOKED = 14;
    public static final int REQUEST = 15;
    public static final int ANSWER = 16;
    public static final int NOTIFICATION_CREDIT = 17;
    public static final int PART = 18;
    public static final int LAST_PART = 19;
    public static final int PERSISTED = 20;
    public static final int CHALLENGE = 21;
    public static final int PROOF = 22;
    public static final int PLACED_START = 23;
    public static final int PLACED_MORE = 24;
    public static final int LANDING = 25;
    public static final int LANDED = 26;
    public static final int WINDOW_RESIZED = 27;
    public static final int WINDOW_RETURNED = 28;
    public static final int READ_DATA = 29;

    /** A receiver skips the types from here up that it does not know. */
    public static final int FIRST_OPTIONAL = 128;

    public static final int BYE = 128;
    public static final int STORAGE_FAILED = 129;
    public static final int WINDOW_WANTED = 130;
    public static final int SPEND_CREDITS = 131;
    public static final int PING = 132;
    public static final int PONG = 133;
    public static final int LANDING_WANTED = 134;

    /** What precedes the bytes of a MESSAGE_START: the message's length (4), flags (4), immediate (4), tag (8). */
    public static final int START_HEADER = 20;

    public static final int START_FLAGS = 4;
    public static final int START_IMMEDIATE = 8;
    public static final int START_TAG = 12;
    /** What stands for the bytes of a part that was placed: its position (8) and its length (4). */
    public static final int PLACE = 12;

    public static final int HAS_IMMEDIATE = 1;
    public static final int HAS_TAG = 1 << 1;

    /** What a message costs of the window besides its bytes, so that empty ones are bounded too. */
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

    /** Throws, naming what the peer did, unless the condition holds. */
    public static void require(boolean condition, String violation) {
        if (!condition) {
            throw new ProtocolViolationException(violation);
        }
    }
}
