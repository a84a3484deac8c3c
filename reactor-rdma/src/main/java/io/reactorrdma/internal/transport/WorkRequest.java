package io.reactorrdma.internal.transport;

import io.reactorrdma.endpoint.Verb;

/** One part of an operation that is in flight. A transport may reuse it, so keep none past its completion. */
public class WorkRequest {
    private Verb verb = Verb.SEND;
    private int length;
    private int step;
    private long position;

    protected final void set(Verb newVerb, int newLength) {
        verb = newVerb;
        length = newLength;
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
}
