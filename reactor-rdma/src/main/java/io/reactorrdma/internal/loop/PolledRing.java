package io.reactorrdma.internal.loop;

/** Memory that a peer writes and a poller reads, with no call to the kernel or to C. Poller only. */
public abstract class PolledRing {
    static final int COLD = -1;

    /** Its place among those that are polled. */
    int place = COLD;

    int idlePolls;

    /** Does a bounded part of what there is to do, and returns whether there was anything. It never throws. */
    protected abstract boolean poll();

    /** Asks the peer for a doorbell, and returns whether there is still nothing to do. */
    protected abstract boolean arm();

    protected abstract void disarm();
}
