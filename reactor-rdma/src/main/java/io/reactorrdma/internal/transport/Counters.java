package io.reactorrdma.internal.transport;

import io.reactorrdma.endpoint.Verb;

/**
 * What one poller has done on one transport. The poller writes plain fields and meters read them without
 * synchronization, so a reading may lag a little.
 */
public final class Counters {
    /** What a sender ran out of. */
    public enum Credit {
        WINDOW,
        BUFFERS,
        NOTIFICATIONS,
        REQUESTS
    }

    /** Whose request it is. */
    public enum Side {
        CALLER,
        RESPONDER
    }

    /** How a request has ended. */
    public enum CallOutcome {
        SUCCESS,
        ERROR,
        CANCELLED
    }

    /** Why a listener turned a client away. */
    public enum Refusal {
        LIMIT,
        SECRET,
        TLS,
        HOOK
    }

    private static final int METHODS = RmaMethod.values().length;

    private final long[] operations = new long[Verb.values().length * METHODS];
    private final long[] bytes = new long[Verb.values().length];
    private final long[] errors = new long[Verb.values().length];
    private final long[] durableFlushes = new long[METHODS];
    private final long[] stalls = new long[Credit.values().length];

    private final long[][] calls = new long[Side.values().length][CallOutcome.values().length];
    private final long[] refusals = new long[Refusal.values().length];

    public long opened;
    public long closed;
    public long aborted;
    public long fallbacks;

    public long connected() {
        return opened - closed;
    }

    public void count(Verb verb, RmaMethod method, long byteCount) {
        count(verb, method, 1, byteCount);
    }

    public void count(Verb verb, RmaMethod method, int times, long byteCount) {
        operations[verb.ordinal() * METHODS + method.ordinal()] += times;
        bytes[verb.ordinal()] += byteCount;
    }

    public void countDurableFlush(RmaMethod method) {
        durableFlushes[method.ordinal()]++;
    }

    public long durableFlushes(RmaMethod method) {
        return durableFlushes[method.ordinal()];
    }

    public void countError(Verb verb) {
        errors[verb.ordinal()]++;
    }

    public void countStall(Credit credit) {
        stalls[credit.ordinal()]++;
    }

    public long operations(Verb verb, RmaMethod method) {
        return operations[verb.ordinal() * METHODS + method.ordinal()];
    }

    public long bytes(Verb verb) {
        return bytes[verb.ordinal()];
    }

    public long errors(Verb verb) {
        return errors[verb.ordinal()];
    }

    public long stalls(Credit credit) {
        return stalls[credit.ordinal()];
    }

    public void countRefusal(Refusal why) {
        refusals[why.ordinal()]++;
    }

    public long refusals(Refusal why) {
        return refusals[why.ordinal()];
    }

    public void countCall(Side side, CallOutcome outcome) {
        calls[side.ordinal()][outcome.ordinal()]++;
    }

    public long calls(Side side, CallOutcome outcome) {
        return calls[side.ordinal()][outcome.ordinal()];
    }
}
