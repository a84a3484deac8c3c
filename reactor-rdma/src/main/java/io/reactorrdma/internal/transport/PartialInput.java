package io.reactorrdma.internal.transport;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.util.Objects.requireNonNull;

import io.reactorrdma.error.LimitException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.memory.MemoryBudget;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** The heap that holds the start of a packet or a record until its end has come. Long ones count against the budget. */
public final class PartialInput {
    /** Up to this, it is part of what any connection costs. */
    public static final int SHORT = 4 << 10;

    private PartialInput() {}

    /** Returns a little-endian buffer, or throws. The account takes back what is still out when the channel closes. */
    public static ByteBuffer allocate(MemoryBudget.@Nullable Account account, int length) {
        if (length > SHORT && !requireNonNull(account).tryBorrow(MemoryBudget.Use.BUFFERS, length)) {
            throw new LimitException(
                    "The memoryBudget has no room for a packet that is arriving. Raise it, or -Xmx.",
                    RdmaException.Outcome.UNKNOWN);
        }
        return ByteBuffer.allocate(length).order(LITTLE_ENDIAN);
    }

    public static void release(MemoryBudget.@Nullable Account account, ByteBuffer buffer) {
        if (buffer.capacity() > SHORT) {
            requireNonNull(account).give(MemoryBudget.Use.BUFFERS, buffer.capacity());
        }
    }
}
