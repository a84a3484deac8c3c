package io.reactorrdma.internal.endpoint;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.error.AccessException;
import io.reactorrdma.error.InvalidArgumentException;
import io.reactorrdma.error.LimitException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.error.UnsupportedException;
import io.reactorrdma.internal.jni.CapabilityFlags;
import io.reactorrdma.internal.jni.EndpointLimits;
import io.reactorrdma.memory.Flush;
import io.reactorrdma.memory.Slice;
import java.util.List;

/**
 * One work request of an endpoint.
 *
 * @param operand the immediate, the delta, the new value or the length to flush
 */
record WorkRequestSpec(Verb verb, List<Slice> slices, long address, long key, long operand, long compare, int flags) {
    static final int IMMEDIATE = 1;
    static final int FENCED = 1 << 1;
    static final int INLINE = 1 << 2;
    static final int PERSISTENT = 1 << 3;
    static final int WHOLE_REGION = 1 << 4;

    static WorkRequestSpec of(Verb verb, long address, long key, List<? extends Slice> slices) {
        return new WorkRequestSpec(verb, List.copyOf(slices), address, key, 0, 0, 0);
    }

    static WorkRequestSpec of(Verb verb, Slice slice) {
        return of(verb, 0, 0, List.of(slice));
    }

    static WorkRequestSpec word(Verb verb, long address, long key, long operand, long compare) {
        return new WorkRequestSpec(verb, List.of(), address, key, operand, compare, 0);
    }

    static WorkRequestSpec flush(long address, long key, long length, Flush flush) {
        return word(Verb.FLUSH, address, key, length, 0)
                .with(requireNonNull(flush, "flush") == Flush.DURABLE ? PERSISTENT : 0);
    }

    WorkRequestSpec with(int flag) {
        if ((flag & (IMMEDIATE | INLINE)) != 0 && verb != Verb.SEND && !writes()) {
            throw new InvalidArgumentException(
                    "Only a send or a write can have an immediate or go inline, not " + verb + ".");
        }
        return new WorkRequestSpec(verb, slices, address, key, operand, compare, flags | flag);
    }

    WorkRequestSpec withImmediate(int immediate) {
        int all = with(IMMEDIATE).flags;
        return new WorkRequestSpec(
                writes() ? Verb.WRITE_WITH_IMMEDIATE : verb, slices, address, key, immediate, 0, all);
    }

    boolean has(int flag) {
        return (flags & flag) != 0;
    }

    private boolean writes() {
        return verb == Verb.WRITE || verb == Verb.WRITE_WITH_IMMEDIATE;
    }

    boolean fills() {
        return verb == Verb.READ || verb == Verb.RECEIVE;
    }

    boolean returnsWord() {
        return verb == Verb.FETCH_AND_ADD || verb == Verb.COMPARE_AND_SWAP;
    }

    private boolean isWord() {
        return returnsWord() || verb == Verb.ATOMIC_WRITE;
    }

    long length() {
        long length = isWord() ? Long.BYTES : 0;
        for (int i = 0; i < slices.size(); i++) {
            length += slices.get(i).length();
        }
        return length;
    }

    /** Throws for what the transport would refuse, which would end the endpoint. Any thread. */
    void check(EndpointLimits limits, Transport transport, boolean datagrams) {

        int needed = verb == Verb.SEND && has(IMMEDIATE) ? CapabilityFlags.SEND_IMMEDIATE : CapabilityFlags.of(verb);
        if (!CapabilityFlags.has(limits.capabilities(), needed)) {
            throw new UnsupportedException("This " + transport + " endpoint has no native " + verb
                    + (needed == CapabilityFlags.SEND_IMMEDIATE ? " with an immediate" : "")
                    + ". Check capabilities() first, or use a Connection, which emulates it.");
        }
        if (CapabilityFlags.has(
                limits.capabilities(), verb == Verb.RECEIVE ? CapabilityFlags.NO_RECEIVES : CapabilityFlags.NO_SENDS)) {
            throw new UnsupportedException("With XRC a client only sends, and a server only receives.");
        }
        if (isWord() && address % Long.BYTES != 0) {
            throw new AccessException(
                    "An atomic needs an address that is a multiple of 8, not " + address + ".",
                    RdmaException.Outcome.NOT_PERFORMED);
        }
        int maxSlices = verb == Verb.READ ? limits.maxReadSegments() : limits.maxSegments();
        if (slices.size() > maxSlices) {
            throw new InvalidArgumentException("A " + verb + " here has at most " + maxSlices + " slices, not "
                    + slices.size() + ". Post it in parts, or join some.");
        }
        long bytes = verb == Verb.FLUSH ? operand : length();
        long most = has(INLINE) ? limits.maxInline() : limits.maxTransfer();
        if (bytes < 0 || (bytes > most && !(datagrams && verb == Verb.RECEIVE))) {
            throw new LimitException("One " + (has(INLINE) ? "inline " : "") + "work request takes 0 to " + most
                    + " bytes, not " + bytes + ". Post it in parts.");
        }
    }
}
