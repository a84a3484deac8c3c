package io.reactorrdma.internal.reactive;

import java.util.concurrent.Future;
import reactor.core.CoreSubscriber;
import reactor.core.Disposable;
import reactor.core.Scannable;

/** Asks the operators below a subscription that has ended whether they are still working on what it emitted. */
final class Downstream {
    private Downstream() {}

    /** It follows them for as long as they are Reactor's own, and no further than the stream that they belong to. */
    static boolean isAtWork(CoreSubscriber<?> first, boolean cancelled) {
        // Operators above a take() never hear of an end, so after a cancel only those below one that has ended count.
        boolean ended = !cancelled;
        boolean atWork = false;
        Object above = null;
        Object next = first;
        for (; next instanceof Scannable operator; next = operator.scanUnsafe(Scannable.Attr.ACTUAL)) {
            boolean terminated = is(operator, Scannable.Attr.TERMINATED, true);
            boolean gone = is(operator, Scannable.Attr.CANCELLED, true);
            ended |= terminated;
            atWork &= !terminated && !gone;
            if (above != null && operator.scanUnsafe(Scannable.Attr.PARENT) != above) {
                return atWork;
            }
            atWork |= ended && !gone && (isUnfinished(operator) || hasLiveInner(operator));
            above = operator;
        }
        if (next instanceof Future<?> future) {
            return ended && !future.isDone();
        }
        return next instanceof Disposable last ? ended && !last.isDisposed() : atWork;
    }

    /** Reactor's {@code count} never says that it has ended. */
    private static boolean isUnfinished(Scannable operator) {
        return is(operator, Scannable.Attr.TERMINATED, false)
                && !operator.stepName().equals("count");
    }

    private static boolean hasLiveInner(Scannable operator) {
        return operator.inners()
                .anyMatch(inner -> inner != null
                        && is(inner, Scannable.Attr.TERMINATED, false)
                        && !is(inner, Scannable.Attr.CANCELLED, true));
    }

    private static boolean is(Scannable operator, Scannable.Attr<Boolean> attribute, boolean value) {
        return Boolean.valueOf(value).equals(operator.scanUnsafe(attribute));
    }
}
