package io.reactorrdma.internal.link;

import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.poller.Guard;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Operations in the order of their subscription, from when they wait until they end. Poller only. */
public final class Backlog {
    /** Operations that end at once and subscribe again must not keep the poller here. */
    private static final int MAX_PER_DRAIN = 4096;

    private final Link link;
    private @Nullable Operation oldest;
    private @Nullable Operation newest;

    /** The oldest operation that has something left to post. */
    private @Nullable Operation cursor;

    private long appended;
    private int size;

    Backlog(Link link) {
        this.link = link;
    }

    /** Adds an operation that a user subscribed, or throws if the link has ended or has too many. */
    public void admit(Operation operation) {
        link.backlogs().checkAdmits();
        append(operation);
    }

    /** Adds an operation whatever the limit, or throws if the link has ended. */
    public void append(Operation operation) {
        link.checkAlive();
        operation.backlog = this;
        operation.sequence = ++appended;
        operation.earlier = newest;
        if (newest == null) {
            oldest = operation;
        } else {
            newest.later = operation;
        }
        newest = operation;
        if (cursor == null) {
            cursor = operation;
        }
        size++;
        link.wake();
    }

    /** Posts in order, until an operation must wait. */
    public void drain() {
        if (cursor != null) {
            postAll();
        }
    }

    private void postAll() {
        for (int count = 0; cursor != null && link.isUsable(); count++) {
            Operation operation = cursor;
            if (count == MAX_PER_DRAIN) {
                link.wake();
                return;
            }
            Throwable error = null;
            try {
                if (!operation.started && operation.isCancelled()) {
                    error = Operation.CANCELLED;
                } else if (!operation.advance()) {
                    return;
                }
            } catch (RdmaException e) {
                error = operation.asOwnFailure(e);
            }
            operation.stop(error);
        }
    }

    public int size() {
        return size;
    }

    public boolean isEmpty() {
        return oldest == null;
    }

    public boolean isAllPosted() {
        return cursor == null;
    }

    /** Returns a mark that stands for the operations appended so far. */
    public long mark() {
        return appended;
    }

    boolean hasPosted(long mark) {
        return cursor == null || cursor.sequence > mark;
    }

    boolean hasEnded(long mark) {
        return oldest == null || oldest.sequence > mark;
    }

    /** Returns a copy of the operations that have something left to post. */
    public List<Operation> unposted() {
        List<Operation> operations = new ArrayList<>();
        for (Operation operation = cursor; operation != null; operation = operation.later) {
            operations.add(operation);
        }
        return operations;
    }

    void skip(Operation operation) {
        while (cursor != null && cursor.posted) {
            cursor = cursor.later;
        }
        if (operation.failure != null) {
            link.wake(); // those behind it may be able to go
        }
    }

    void remove(Operation operation) {
        if (cursor == operation) {
            cursor = operation.later;
        }
        if (operation.earlier == null) {
            oldest = operation.later;
        } else {
            operation.earlier.later = operation.later;
        }
        if (operation.later == null) {
            newest = operation.earlier;
        } else {
            operation.later.earlier = operation.earlier;
        }
        operation.earlier = null;
        operation.later = null;
        operation.backlog = null;
        size--;
    }

    /** Ends every operation, once the device has let go of them. */
    void failAll() {
        while (oldest != null) {
            Operation operation = oldest;
            if (operation.failure == null) {
                operation.failure = link.closedError(operation.outcome());
            }
            Guard.run(operation::end);
        }
    }
}
