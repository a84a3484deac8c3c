package io.reactorrdma.internal.memory;

import io.reactorrdma.memory.Access;

/** The bits of enum rr_access. They also travel with grants, and so never change. */
public final class AccessFlags {
    public static final int READ = 1;
    public static final int WRITE = 1 << 1;
    public static final int ATOMIC = 1 << 2;
    public static final int FLUSH = 1 << 3;
    public static final int PERSIST = 1 << 4;

    private AccessFlags() {}

    public static int of(Access... rights) {
        int bits = 0;
        for (Access right : rights) {
            bits |= switch (right) {
                case READ -> READ;
                case WRITE -> WRITE;
                case ATOMIC -> ATOMIC;
            };
        }
        return bits;
    }
}
