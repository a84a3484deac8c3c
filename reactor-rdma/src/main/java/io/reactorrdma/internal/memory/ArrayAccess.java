package io.reactorrdma.internal.memory;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Little-endian words of an array. On Java 17 these take a fraction of the instructions that a buffer's own methods do,
 * and the compiler can keep fields in registers across them. So short messages are written and read in arrays.
 */
public final class ArrayAccess {
    /** Up to this length, a copy of a message costs less than its words do in a direct buffer. */
    public static final int SHORT_MESSAGE = 512;

    private static final VarHandle SHORT = MethodHandles.byteArrayViewVarHandle(short[].class, LITTLE_ENDIAN);
    private static final VarHandle INT = MethodHandles.byteArrayViewVarHandle(int[].class, LITTLE_ENDIAN);
    private static final VarHandle LONG = MethodHandles.byteArrayViewVarHandle(long[].class, LITTLE_ENDIAN);

    private ArrayAccess() {}

    /** Returns the array of a buffer that is all of one, or null for a direct buffer. */
    @SuppressWarnings("ByteBufferBackingArray")
    public static byte @Nullable [] arrayOf(ByteBuffer buffer) {
        return buffer.hasArray() && buffer.arrayOffset() == 0 ? buffer.array() : null;
    }

    static short getShort(byte[] array, int index) {
        return (short) SHORT.get(array, index);
    }

    public static void putShort(byte[] array, int index, short value) {
        SHORT.set(array, index, value);
    }

    public static int getInt(byte[] array, int index) {
        return (int) INT.get(array, index);
    }

    public static void putInt(byte[] array, int index, int value) {
        INT.set(array, index, value);
    }

    static long getLong(byte[] array, int index) {
        return (long) LONG.get(array, index);
    }

    public static void putLong(byte[] array, int index, long value) {
        LONG.set(array, index, value);
    }
}
