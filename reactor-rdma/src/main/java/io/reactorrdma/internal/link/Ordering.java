package io.reactorrdma.internal.link;

import io.reactorrdma.internal.jni.Abilities;
import java.util.ArrayDeque;

/** The one place that orders operations: where the transport does not order two, the second waits for the first. */
final class Ordering {
    private final boolean writeAfterWrite;
    private final boolean readAfterWrite;
    private final boolean writeAfterRead;
    private final boolean sendAfterWrite;
    private final boolean overlapsWrites;
    private final int[] inFlight = new int[Effect.values().length];

    /** The owner's addresses, since two grants may have the same bytes. */
    private record Range(long address, int length) {}

    /** Of the writes in flight, which complete in order; only where they may overlap. */
    private final ArrayDeque<Range> written = new ArrayDeque<>(0);

    Ordering(int abilities) {
        overlapsWrites = Abilities.has(abilities, Abilities.OVERLAPS_WRITES);
        writeAfterWrite = Abilities.has(abilities, Abilities.WRITE_AFTER_WRITE);
        readAfterWrite = Abilities.has(abilities, Abilities.READ_AFTER_WRITE);
        writeAfterRead = Abilities.has(abilities, Abilities.WRITE_AFTER_READ);
        sendAfterWrite = Abilities.has(abilities, Abilities.SEND_AFTER_WRITE);
    }

    /** Returns whether a piece posted now takes effect after all that are in flight. */
    boolean admits(Effect next) {
        // A request takes effect when the owner's poller gets to it, which any native operation can overtake.
        boolean noRequests = none(Effect.SUPPLIED) && none(Effect.SUPPLIED_READ);
        boolean afterReads = writeAfterRead || none(Effect.READ);
        boolean requestAfterWrites = sendAfterWrite || none(Effect.WRITE);
        return switch (next) {
            case NONE -> true;
            case WRITE -> noRequests && afterReads && (writeAfterWrite || none(Effect.WRITE));
            case READ -> noRequests && (readAfterWrite || none(Effect.WRITE));
            // A request copies its bytes when it is made, and an earlier read may be about to fill that very slice.
            case SUPPLIED -> requestAfterWrites && none(Effect.READ) && none(Effect.SUPPLIED_READ);
            case PERSIST -> requestAfterWrites;
            case SUPPLIED_READ -> requestAfterWrites && none(Effect.READ);
        };
    }

    /**
     * Like {@link #admits}, for a plain write. Where writes may overlap, it waits only for those to the same bytes,
     * unless it is so short that it may be the flag that announces the others.
     */
    boolean admitsWrite(long address, int length) {
        if (!overlapsWrites || none(Effect.WRITE) || length <= Long.BYTES) {
            return admits(Effect.WRITE);
        }
        for (Range range : written) {
            if (address - range.address < range.length && range.address - address < length) {
                return false;
            }
        }
        return written.size() == inFlight[Effect.WRITE.ordinal()] && !hasReads() && none(Effect.SUPPLIED);
    }

    /** The plain write that has just begun is to these bytes. */
    void onWrite(long address, int length) {
        if (overlapsWrites) {
            written.add(new Range(address, length));
        }
    }

    /** Returns whether a message posted after a write arrives after its bytes. */
    boolean ordersSendAfterWrite() {
        return sendAfterWrite;
    }

    boolean hasReads() {
        return !none(Effect.READ) || !none(Effect.SUPPLIED_READ);
    }

    private boolean none(Effect effect) {
        return inFlight[effect.ordinal()] == 0;
    }

    void begin(Effect effect) {
        inFlight[effect.ordinal()]++;
    }

    void end(Effect effect) {
        inFlight[effect.ordinal()]--;
        if (effect == Effect.WRITE) {
            written.poll();
        }
    }
}
