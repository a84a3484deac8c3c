package io.reactorrdma.internal.transport;

import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.loop.SafeRunner;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Operations in the order of their subscription, from when they wait until they end. Event loop only. */
public final class OperationQueue implements Operation.Owner {
    /** Operations that end at once and subscribe again must not keep the poller here. */
    private static final int MAX_PER_DRAIN = 4096;

    private final ChannelContext context;
    private final Runnable checkRoom;
    private @Nullable Operation oldest;
    private @Nullable Operation newest;

    /** The oldest operation that has something left to post. */
    private @Nullable Operation cursor;

    private long appended;
    private int size;

    OperationQueue(ChannelContext context, Runnable checkRoom) {
        this.context = context;
        this.checkRoom = checkRoom;
    }

    /** Adds an operation that a user subscribed, or throws if the channel has ended or has too many. */
    public void admit(Operation operation) {
        checkRoom.run();
        append(operation);
    }

    /** Adds an operation whatever the limit, or throws if the channel has ended. */
    public void append(Operation operation) {
        context.checkAlive();
        operation.queue = this;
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
        context.scheduleProgress();
    }

    /** Posts in order, until an operation must wait. */
    public void drain() {
        if (cursor != null) {
            postAll();
        }
    }

    private void postAll() {
        for (int count = 0; cursor != null && context.isUsable(); count++) {
            Operation operation = cursor;
            if (count == MAX_PER_DRAIN) {
                context.scheduleProgress();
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

    public boolean hasPosted(long mark) {
        return cursor == null || cursor.sequence > mark;
    }

    public boolean hasEnded(long mark) {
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

    @Override
    public void skip(Operation operation) {
        while (cursor != null && cursor.posted) {
            cursor = cursor.later;
        }
        if (operation.failure != null) {
            context.scheduleProgress(); // those behind it may be able to go
        }
    }

    @Override
    public void remove(Operation operation) {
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
        operation.queue = null;
        size--;
    }

    /** Ends every operation, once the device has let go of them. */
    void failAll() {
        while (oldest != null) {
            Operation operation = oldest;
            if (operation.failure == null) {
                operation.failure = context.closedError(operation.outcome());
            }
            SafeRunner.run(operation::end);
        }
    }
}
