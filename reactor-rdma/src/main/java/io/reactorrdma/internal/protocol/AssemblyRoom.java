package io.reactorrdma.internal.protocol;

import io.reactorrdma.internal.memory.MemoryBudget;
import org.jspecify.annotations.Nullable;

/** The budget for putting together a message that is longer than its window, and for keeping it until it is taken. */
final class AssemblyRoom {
    private final MemoryBudget budget;
    private final MemoryBudget.Account account;
    private final Runnable onGranted;
    private MemoryBudget.@Nullable Claim claim;
    private int claimed;
    private boolean settled;
    private long kept;

    AssemblyRoom(MemoryBudget budget, MemoryBudget.Account account, Runnable onGranted) {
        this.budget = budget;
        this.account = account;
        this.onGranted = onGranted;
    }

    /** Returns whether there is room for the message under way, and else waits in line for it. */
    boolean admits(int length) {
        if (claim == null && !settled) {
            claimed = length;
            claim = budget.claim(length, onGranted);
        }
        return !isWaiting();
    }

    boolean isWaiting() {
        return claim != null && !claim.isGranted();
    }

    /** Lets others have their turn. Room that was granted may be in use, and counts as a window's from here on. */
    void stepAside() {
        if (claim != null) {
            if (claim.isGranted()) {
                settled = true;
                kept += claimed;
                account.add(MemoryBudget.Use.WINDOWS, claimed);
            }
            claim.release();
            claim = null;
        }
    }

    /** The message is whole, or never will be. */
    void end() {
        stepAside();
        settled = false;
    }

    /** A message of this length has left our hands. */
    void onGone(int length) {
        if (kept > 0) {
            account.give(MemoryBudget.Use.WINDOWS, Math.min(kept, length));
            kept -= Math.min(kept, length);
        }
    }
}
