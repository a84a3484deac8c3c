package io.reactorrdma.internal.protocol.rma;

import io.reactorrdma.internal.transport.TransportCapabilities;
import io.reactorrdma.internal.transport.TransportCapabilities.Feature;
import java.util.ArrayDeque;

/** The one place that orders operations: where the transport does not order two, the second waits for the first. */
final class OrderingFence {
    private final boolean writeAfterWrite;
    private final boolean readAfterWrite;
    private final boolean writeAfterRead;
    private final boolean sendAfterWrite;
    private final boolean overlapsWrites;
    private final int[] inFlight = new int[OrderingClass.values().length];

    /** The owner's addresses, since two grants may have the same bytes. */
    private record Range(long address, int length) {}

    /** Of the writes in flight, which complete in order; only where they may overlap. */
    private final ArrayDeque<Range> written = new ArrayDeque<>(0);

    OrderingFence(TransportCapabilities capabilities) {
        overlapsWrites = capabilities.has(Feature.OVERLAPS_WRITES);
        writeAfterWrite = capabilities.has(Feature.WRITE_AFTER_WRITE);
        readAfterWrite = capabilities.has(Feature.READ_AFTER_WRITE);
        writeAfterRead = capabilities.has(Feature.WRITE_AFTER_READ);
        sendAfterWrite = capabilities.has(Feature.SEND_AFTER_WRITE);
    }

    /** Returns whether a work request posted now takes effect after all that are in flight. */
    boolean admits(OrderingClass next) {
        // A request takes effect when the owner's loop gets to it, which any native operation can overtake.
        boolean noRequests = none(OrderingClass.EMULATED) && none(OrderingClass.EMULATED_READ);
        boolean afterReads = writeAfterRead || none(OrderingClass.READ);
        boolean requestAfterWrites = sendAfterWrite || none(OrderingClass.WRITE);
        return switch (next) {
            case WRITE -> noRequests && afterReads && (writeAfterWrite || none(OrderingClass.WRITE));
            case READ -> noRequests && (readAfterWrite || none(OrderingClass.WRITE));
            // A request copies its bytes when it is made, and an earlier read may be about to fill that very slice.
            case EMULATED -> requestAfterWrites && none(OrderingClass.READ) && none(OrderingClass.EMULATED_READ);
            case PERSIST -> requestAfterWrites;
            case EMULATED_READ -> requestAfterWrites && none(OrderingClass.READ);
        };
    }

    /**
     * Like {@link #admits}, for a plain write. Where writes may overlap, it waits only for those to the same bytes,
     * unless it is so short that it may be the flag that announces the others.
     */
    boolean admitsWrite(long address, int length) {
        if (!overlapsWrites || none(OrderingClass.WRITE) || length <= Long.BYTES) {
            return admits(OrderingClass.WRITE);
        }
        for (Range range : written) {
            if (address - range.address < range.length && range.address - address < length) {
                return false;
            }
        }
        return written.size() == inFlight[OrderingClass.WRITE.ordinal()] && !hasReads() && none(OrderingClass.EMULATED);
    }

    /** The plain write that has just begun is to these bytes. */
    void onWrite(long address, int length) {
        if (overlapsWrites) {
            written.add(new Range(address, length));
        }
    }

    boolean hasReads() {
        return !none(OrderingClass.READ) || !none(OrderingClass.EMULATED_READ);
    }

    private boolean none(OrderingClass effect) {
        return inFlight[effect.ordinal()] == 0;
    }

    void begin(OrderingClass effect) {
        inFlight[effect.ordinal()]++;
    }

    void end(OrderingClass effect) {
        inFlight[effect.ordinal()]--;
        if (effect == OrderingClass.WRITE) {
            written.poll();
        }
    }
}
