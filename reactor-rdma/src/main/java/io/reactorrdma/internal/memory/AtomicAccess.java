package io.reactorrdma.internal.memory;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.lang.ref.Reference;
import java.nio.ByteBuffer;

/**
 * Ordered and atomic access to aligned, little-endian words of a direct buffer. A var handle, unlike the buffer's own
 * methods, does not keep the buffer reachable, so each access does.
 */
public final class AtomicAccess {
    private static final VarHandle INT = MethodHandles.byteBufferViewVarHandle(int[].class, LITTLE_ENDIAN);
    private static final VarHandle LONG = MethodHandles.byteBufferViewVarHandle(long[].class, LITTLE_ENDIAN);

    private AtomicAccess() {}

    static int getIntAcquire(ByteBuffer buffer, int index) {
        try {
            return (int) INT.getAcquire(buffer, index);
        } finally {
            Reference.reachabilityFence(buffer);
        }
    }

    static void putIntRelease(ByteBuffer buffer, int index, int value) {
        try {
            INT.setRelease(buffer, index, value);
        } finally {
            Reference.reachabilityFence(buffer);
        }
    }

    public static long getLongAcquire(ByteBuffer buffer, int index) {
        try {
            return (long) LONG.getAcquire(buffer, index);
        } finally {
            Reference.reachabilityFence(buffer);
        }
    }

    public static void putLongRelease(ByteBuffer buffer, int index, long value) {
        try {
            LONG.setRelease(buffer, index, value);
        } finally {
            Reference.reachabilityFence(buffer);
        }
    }

    public static long fetchAndAdd(ByteBuffer buffer, int index, long delta) {
        try {
            return (long) LONG.getAndAdd(buffer, index, delta);
        } finally {
            Reference.reachabilityFence(buffer);
        }
    }

    public static long compareAndSwap(ByteBuffer buffer, int index, long expected, long update) {
        try {
            return (long) LONG.compareAndExchange(buffer, index, expected, update);
        } finally {
            Reference.reachabilityFence(buffer);
        }
    }
}
