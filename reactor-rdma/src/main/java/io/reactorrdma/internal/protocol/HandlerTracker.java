package io.reactorrdma.internal.protocol;

import io.reactorrdma.internal.memory.MemoryBudget;
import io.reactorrdma.internal.memory.Reclaimer;
import io.reactorrdma.internal.protocol.message.MessageAssembler;

/**
 * Whether a server's handler still runs on a connection. Messages that it may yet take stay in the budget after the
 * connection has ended, or clients could come and go without end. Any thread.
 */
public final class HandlerTracker {
    private final MemoryBudget.Account account;
    private final MessageAssembler assembler;
    private volatile boolean running;
    private volatile boolean onlyWaits;
    private volatile boolean closed;

    HandlerTracker(MemoryBudget.Account account, MessageAssembler assembler) {
        this.account = account;
        this.assembler = assembler;
    }

    public void onStart() {
        running = true;
    }

    /** It has nothing left to do but wait for the end. */
    public void onOnlyWaiting() {
        onlyWaits = true;
    }

    /** It has ended or was cancelled. Returns how many messages nobody has taken. */
    public int onGone() {
        running = false;
        if (closed) {
            account.close();
        }
        return assembler.held();
    }

    boolean isAtWork() {
        return running && !onlyWaits;
    }

    void onClosed() {
        closed = true;
        account.giveAll(MemoryBudget.Use.BUFFERS);
        if (running && assembler.held() > 0) {
            Reclaimer.register(assembler, account::close);
        } else {
            account.close();
        }
    }
}
