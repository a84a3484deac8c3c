package io.reactorrdma.internal.transport.tcp;

import io.reactorrdma.error.ConnectFailedException;
import java.nio.ByteBuffer;

/** The layout of what travels on a socket. All numbers are little-endian. docs/wire-protocol.md has their meaning. */
public final class Records {
    /** What each end sends first: "RRTP", and the version. */
    public static final long PREAMBLE = 0x01_50545252L;

    /** Type (1), flags (1), zeros (2), the length of the payload (4), and a value (4). */
    public static final int HEADER = 12;

    /** The same, with an address (8) and a key (8). */
    public static final int RMA_HEADER = HEADER + 16;

    public static final int CONNECT = 1;
    public static final int ACCEPT = 2;
    public static final int REJECT = 3;
    public static final int SEND = 4;
    public static final int WRITE = 5;
    public static final int READ = 6;
    public static final int READ_DATA = 7;
    public static final int ACK = 8;
    public static final int CREDIT = 9;
    public static final int NAK = 10;

    /** A flag: the value is an immediate. */
    public static final int IMMEDIATE = 1;

    /** A flag: a send is to be acknowledged, as a write always is. */
    public static final int SIGNALLED = 1 << 1;

    static final int MAX_PRIVATE_DATA = 196;
    static final int MAX_TRANSFER = 1 << 30;
    static final int MAX_READS = 128;

    private Records() {}

    static int sizeOf(int type) {
        return type == WRITE || type == READ ? RMA_HEADER : HEADER;
    }

    static void putHeader(ByteBuffer bytes, int index, int type, int flags, int length, int value) {
        bytes.putInt(index, type | flags << Byte.SIZE).putInt(index + 4, length).putInt(index + 8, value);
    }

    static void checkPreamble(long found) {
        if (found != PREAMBLE) {
            throw new ConnectFailedException(
                    (int) found == (int) PREAMBLE
                            ? "The versions of reactor-rdma differ. Upgrade the older one."
                            : "It is not reactor-rdma's TCP, or the versions differ: 0.1.0 speaks another protocol.");
        }
    }
}
