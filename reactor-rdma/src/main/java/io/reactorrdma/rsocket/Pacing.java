package io.reactorrdma.rsocket;

import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Operators;

/**
 * Passes the peer's demand on to RSocket a little at a time. RSocket sends whatever a publisher emits, so that is the
 * only way to make a stream wait for the transport. Any thread.
 */
final class Pacing {
    private static final int FIRST_BATCH = 4;
    private static final int MAX_BATCH = 256;
    private static final int BATCH_BYTES = 256 << 10;

    private final Map<Integer, Demand> streams = new HashMap<>();
    private final Set<Demand> due = new LinkedHashSet<>();

    /** Demand to hand to RSocket. */
    record Grant(int streamId, int count) {}

    private static final class Demand {
        final int streamId;
        long withheld;
        int passed;
        int batch = FIRST_BATCH;
        long payloadBytes;
        long longest;

        Demand(int streamId) {
            this.streamId = streamId;
        }

        boolean isLow() {
            return passed <= batch / 2;
        }

        int pass() {
            if (longest > 0) {
                batch = (int) Math.max(1, Math.min(MAX_BATCH, BATCH_BYTES / longest));
            }
            int count = (int) Math.max(0, Math.min(withheld, batch - passed));
            longest = 0;
            withheld -= withheld == Long.MAX_VALUE ? 0 : count;
            passed += count;
            return count;
        }
    }

    synchronized void open(int streamId) {
        streams.put(streamId, new Demand(streamId));
    }

    synchronized void close(int streamId) {
        due.remove(streams.remove(streamId));
    }

    /**
     * Takes demand of the peer's, and returns how much of it to pass on now. None, if it {@code mustWait}.
     */
    synchronized int onDemand(int streamId, int count, boolean mustWait) {
        Demand demand = streams.get(streamId);
        if (demand == null || count <= 0) {
            return count;
        }
        demand.withheld = Operators.addCap(demand.withheld, count == Integer.MAX_VALUE ? Long.MAX_VALUE : count);
        return passOrWait(demand, mustWait);
    }

    /**
     * Notes a fragment of a payload that is being sent, and returns the demand to pass on now: none if it {@code
     * mustWait}.
     */
    synchronized int onSent(int streamId, int bytes, boolean whole, boolean mustWait) {
        Demand demand = streams.get(streamId);
        if (demand == null) {
            return 0;
        }
        demand.payloadBytes += bytes;
        if (!whole) {
            return 0;
        }
        demand.longest = Math.max(demand.longest, demand.payloadBytes);
        demand.payloadBytes = 0;
        demand.passed = Math.max(0, demand.passed - 1);
        return demand.isLow() && demand.withheld > 0 ? passOrWait(demand, mustWait) : 0;
    }

    private int passOrWait(Demand demand, boolean mustWait) {
        if (!mustWait) {
            return demand.pass();
        }
        if (demand.isLow()) {
            due.add(demand);
        }
        return 0;
    }

    synchronized int dueCount() {
        return due.size();
    }

    /** Returns the demand for the stream that has waited longest, if that has any coming. */
    synchronized @Nullable Grant next() {
        if (due.isEmpty()) {
            return null;
        }
        Demand demand = due.iterator().next();
        due.remove(demand);
        int count = demand.pass();
        return count == 0 ? null : new Grant(demand.streamId, count);
    }
}
