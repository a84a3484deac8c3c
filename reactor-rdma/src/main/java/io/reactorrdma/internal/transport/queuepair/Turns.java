package io.reactorrdma.internal.transport.queuepair;

import io.reactorrdma.internal.loop.EventExecutor;
import io.reactorrdma.internal.loop.ScheduledTask;
import java.time.Duration;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.Set;
import java.util.function.IntConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Lets only a few members of a shared receive queue send long packets at a time. A packet that finds the queue empty is
 * sent again whole, so without turns a crowd of senders fills the link with packets that are thrown away. Event loop
 * only.
 */
final class Turns {
    /** If no turn ends for this long, those who hold them are taken to be stalled or dead. */
    static final Duration PATIENCE = Duration.ofSeconds(1);

    private final EventExecutor executor;
    private final int limit;
    /** A member is what takes flags for its peer. */
    private final Set<IntConsumer> waiting = new LinkedHashSet<>();

    private final Set<IntConsumer> holding = new HashSet<>();
    private final Set<IntConsumer> recalled = new HashSet<>();
    /** Added to the limit, so that a line of dead peers is passed in a few steps. */
    private int extra;

    private @Nullable ScheduledTask timer;
    private boolean anyEnded;

    Turns(EventExecutor executor, int limit) {
        this.executor = executor;
        this.limit = limit;
    }

    /** Takes the flags of a packet that a member has received. */
    void onFlags(IntConsumer member, int flags) {
        if ((flags & PacketHeader.ENDS_TURN) != 0) {
            leave(member);
        }
        if ((flags & PacketHeader.ASKS_FOR_TURN) != 0) {
            waiting.add(member);
            giveOut();
        }
    }

    void leave(IntConsumer member) {
        waiting.remove(member);
        anyEnded |= holding.remove(member) || recalled.remove(member);
        giveOut();
    }

    private void giveOut() {
        while (!waiting.isEmpty() && holding.size() + recalled.size() < limit + extra) {
            IntConsumer next = waiting.iterator().next();
            waiting.remove(next);
            holding.add(next);
            next.accept(PacketHeader.GIVES_TURN);
        }
        if (waiting.isEmpty()) {
            extra = 0;
            return;
        }
        holding.forEach(member -> member.accept(PacketHeader.RECALLS_TURN));
        recalled.addAll(holding);
        holding.clear();
        if (timer == null) {
            anyEnded = false;
            timer = executor.schedule(PATIENCE, this::check);
        }
    }

    private void check() {
        timer = null;
        if (!anyEnded && !waiting.isEmpty()) {
            extra += recalled.size();
            recalled.clear();
        }
        giveOut();
    }
}
