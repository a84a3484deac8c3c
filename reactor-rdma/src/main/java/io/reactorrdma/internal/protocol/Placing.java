package io.reactorrdma.internal.protocol;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.internal.jni.Abilities;
import io.reactorrdma.internal.jni.Rights;
import io.reactorrdma.internal.link.Effect;
import io.reactorrdma.internal.link.Link;
import io.reactorrdma.internal.link.Operation;
import io.reactorrdma.internal.link.Queues;
import io.reactorrdma.internal.memory.BufferPool;
import io.reactorrdma.internal.wire.Frames;
import io.reactorrdma.internal.wire.GrantOffer;
import org.jspecify.annotations.Nullable;

/** Our use of the peer's {@link Landing}, as a ring. Positions count on past its end, and a part never wraps. */
final class Placing {
    /** A shorter message fits in a transfer. */
    static final int FROM = BufferPool.LARGE - 64;

    /** Of a message that the peer must put together anyway, so that it copies one part while we write the next. */
    private static final int PART = 256 << 10;

    private final Link link;
    private @Nullable RemoteGrant landing;
    private long placed;
    private long landed;

    Placing(Link link) {
        this.link = link;
    }

    void onLanding(RemoteGrant offered) {
        GrantOffer offer = offered.offer();
        boolean usable = offer.length() == Landing.SIZE
                && offer.windows().length == 2
                && offered.isNative(Abilities.WRITE, Rights.WRITE)
                && Abilities.has(link.queues().abilities(), Abilities.SEND_AFTER_WRITE)
                && link.queues().maxTransfer() >= Landing.SIZE;
        landing = usable ? offered : null;
    }

    void onLanded(long position) {
        Frames.require(position > landed && position <= placed, "it has read what we had not placed");
        landed = position;
    }

    /** The answer to a revoke is a send, and so follows our last write by itself. */
    boolean isPossible() {
        return !lacksLanding() && link.queues().admits(Effect.NONE);
    }

    boolean lacksLanding() {
        return landing == null || landing.isRevoked();
    }

    static int partOf(int messageLength, int wanted) {
        return messageLength <= Landing.SIZE / 2 ? wanted : Math.min(wanted, PART);
    }

    /** Returns where a part goes, or -1 while the peer has not read what is there. */
    long positionFor(int length) {
        int index = Landing.indexOf(placed);
        long position = index + length > Landing.SIZE ? placed + Landing.SIZE - index : placed;
        return position + length - landed <= Landing.SIZE ? position : -1;
    }

    void write(Operation send, long position, long address, int length, long registration) {
        GrantOffer offer = requireNonNull(landing).offer();
        Queues queues = link.queues();
        queues.post(send, Verb.WRITE, Effect.NONE, length, null);
        queues.work().segment(address, length, registration);
        queues.work().remote(offer.addressAt(Landing.indexOf(position)), offer.keyAt(0));
        placed = position + length;
    }
}
