package io.reactorrdma.internal.link;

import io.reactorrdma.internal.jni.Abilities;

/** The one place that orders operations: where the transport does not order two, the second waits for the first. */
final class Ordering {
    private final boolean writeAfterWrite;
    private final boolean readAfterWrite;
    private final boolean writeAfterRead;
    private final boolean sendAfterWrite;
    private final int[] inFlight = new int[Effect.values().length];

    Ordering(int abilities) {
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
    }
}
