package io.reactorrdma.internal.transport;

import io.reactorrdma.endpoint.Verb;
import java.util.OptionalInt;

/** One part of an operation that is in flight. A transport may reuse it, so keep none past its completion. */
public class WorkRequest {
    private Verb verb = Verb.SEND;
    private int length;
    private int step;
    private long position;
    private OptionalInt immediate = OptionalInt.empty();
    private boolean wasWrite;

    protected final void set(Verb newVerb, int newLength) {
        verb = newVerb;
        length = newLength;
    }

    /** A receive has completed. */
    protected final void setArrival(int arrived, OptionalInt value, boolean byWrite) {
        set(Verb.RECEIVE, arrived);
        immediate = value;
        wasWrite = byWrite;
    }

    /** For the operation to know it by: which of its steps, and how far into that. */
    public final void label(int newStep, long newPosition) {
        step = newStep;
        position = newPosition;
    }

    public final Verb verb() {
        return verb;
    }

    /** Returns the bytes that it moves; for a receive that has completed, the bytes that arrived. */
    public final int length() {
        return length;
    }

    public final int step() {
        return step;
    }

    public final long position() {
        return position;
    }

    public final OptionalInt immediate() {
        return immediate;
    }

    /** Returns whether a write with immediate took this receive. */
    public final boolean wasWrite() {
        return wasWrite;
    }

    /** Returns who sent what a shared or a datagram's receive got, as struct rr_wc has it. */
    public long source() {
        return 0;
    }
}
