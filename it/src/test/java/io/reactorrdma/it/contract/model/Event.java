package io.reactorrdma.it.contract.model;

import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.error.AccessException;
import io.reactorrdma.error.ConnectionClosedException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.it.support.RecordingSubscriber;

/**
 * One operation that a lane has subscribed.
 *
 * @param cell which cell of the lane's memory it is on
 * @param value what it writes or adds; for a message or a notification, its number
 */
record Event(Kind kind, int cell, long value, RecordingSubscriber<?> watched) {
    enum Kind {
        WRITE,
        READ,
        ADD,
        FLUSH,
        SEND,
        NOTIFY
    }

    /** What its subscriber was told. */
    enum Fate {
        DONE,
        NOT_DONE,
        /** Cancelled, or failed with an unknown outcome. */
        MAYBE
    }

    Fate fate() {
        if (!watched.await().hasEnded()) {
            return Fate.MAYBE;
        }
        if (watched.error() == null) {
            return Fate.DONE;
        }
        assertThat(watched.error()).isInstanceOfAny(AccessException.class, ConnectionClosedException.class);
        return ((RdmaException) watched.error()).outcome() == RdmaException.Outcome.UNKNOWN
                ? Fate.MAYBE
                : Fate.NOT_DONE;
    }

    @Override
    public String toString() {
        return kind + " " + value + " on cell " + cell + ": " + fate();
    }
}
