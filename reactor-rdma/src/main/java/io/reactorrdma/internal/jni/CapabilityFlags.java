package io.reactorrdma.internal.jni;

import io.reactorrdma.endpoint.Verb;

/** The bits of enum rr_capability. */
public final class CapabilityFlags {
    public static final int WRITE = 1;
    public static final int WRITE_IMMEDIATE = 1 << 1;
    public static final int READ = 1 << 2;
    public static final int ATOMIC = 1 << 3;
    public static final int ATOMIC_WRITE = 1 << 4;
    public static final int FLUSH = 1 << 5;
    public static final int WINDOW = 1 << 6;

    public static final int WRITE_AFTER_WRITE = 1 << 8;
    public static final int READ_AFTER_WRITE = 1 << 9;
    public static final int WRITE_AFTER_READ = 1 << 10;
    public static final int SEND_AFTER_WRITE = 1 << 11;
    public static final int OVERLAPS_WRITES = 1 << 12;
    public static final int ORDERS = 0x1f << 8;

    public static final int SHARES_RECEIVES = 1 << 13;
    public static final int LOSES_RECEIVES = 1 << 14;
    public static final int READS_BY_WRITING = 1 << 15;
    public static final int ATOMICS_BY_CPU = 1 << 16;
    public static final int NEEDS_FD = 1 << 17;
    public static final int PINS_MEMORY = 1 << 18;
    public static final int BATCH_API = 1 << 19;
    public static final int BUFFERS_SENDS = 1 << 20;
    public static final int ONE_SEGMENT = 1 << 21;
    public static final int DEVICE_WRITES = 1 << 22;
    public static final int SERVES_PERSIST = 1 << 23;
    public static final int SEND_IMMEDIATE = 1 << 24;
    public static final int EARLY_WINDOWS = 1 << 25;
    public static final int NO_SENDS = 1 << 26;
    public static final int NO_RECEIVES = 1 << 27;
    public static final int WIDE_WORK = 1 << 28;
    public static final int FORKS_FOR_KEYS = 1 << 29;
    public static final int KEYS_BY_REGISTRATION = 1 << 30;

    private CapabilityFlags() {}

    /** Returns the bit that makes a verb native; 0 for those that always are. */
    public static int of(Verb verb) {
        return switch (verb) {
            case SEND, RECEIVE -> 0;
            case WRITE -> WRITE;
            case WRITE_WITH_IMMEDIATE -> WRITE_IMMEDIATE;
            case READ -> READ;
            case FETCH_AND_ADD, COMPARE_AND_SWAP -> ATOMIC;
            case ATOMIC_WRITE -> ATOMIC_WRITE;
            case FLUSH -> FLUSH;
            case EXPOSE, REVOKE -> WINDOW;
        };
    }

    public static boolean has(int capabilities, int wanted) {
        return (capabilities & wanted) == wanted;
    }

    public static boolean isNative(int capabilities, Verb verb) {
        return has(capabilities, of(verb));
    }
}
