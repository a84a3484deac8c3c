package io.reactorrdma.internal.reactive;

import static java.util.Objects.requireNonNull;

import java.util.concurrent.Future;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import reactor.core.Disposable;
import reactor.core.Scannable;

/**
 * Asks the operators below a subscription whether they are still working on what it emitted. It follows them for as
 * long as they are Reactor's own, and no further than the stream that they belong to.
 */
final class OperatorScanner {
    /** The subscribers through which {@code takeUntilOther} and {@code or} watch a second source. */
    private static final Pattern RACES = Pattern.compile("TakeUntilOtherSubscriber|FirstEmittingSubscriber");

    private static final Pattern SOURCES_FIXED = Pattern.compile("zip|flatMapMany");

    private OperatorScanner() {}

    /** For a subscription that has ended, or was cancelled. */
    static boolean isAtWork(Object first, boolean cancelled) {
        // Operators above a take() never hear of an end, so after a cancel only those below one that has ended count.
        boolean ended = !cancelled;
        boolean atWork = false;
        Scannable above = null;
        Object next = first;
        for (; next instanceof Scannable operator; next = below(operator)) {
            boolean terminated = is(operator, Scannable.Attr.TERMINATED, true);
            boolean gone = is(operator, Scannable.Attr.CANCELLED, true);
            ended |= terminated;
            atWork &= !terminated && !gone;
            if (above != null && operator.scanUnsafe(Scannable.Attr.PARENT) != above && goesOnWithout(operator)) {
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

    /** For a subscription that goes on, whose operators have all yet to end. Only what they hold shows. */
    static boolean holdsWork(Object first) {
        Object above = null;
        for (Object next = first;
                next instanceof Scannable operator
                        && (above == null || operator.scanUnsafe(Scannable.Attr.PARENT) == above);
                next = below(operator)) {
            if (below(operator) != null
                    && (hasLiveInner(operator)
                            || (operator.stepName().equals("publishOn")
                                    && operator.scanOrDefault(Scannable.Attr.BUFFERED, 0) > 0))) {
                return true;
            }
            above = operator;
        }
        return false;
    }

    /** Returns whether a subscriber only stops other work, and is not what its stream waits for. */
    static boolean races(Object first) {
        for (Object next = first;
                next instanceof Scannable operator;
                next = operator.scanUnsafe(Scannable.Attr.ACTUAL)) {
            if (RACES.matcher(operator.getClass().getSimpleName()).matches()) {
                return true;
            }
        }
        return false;
    }

    /** Returns the subscriber that a stream ends in. */
    static Object lastOf(Object first) {
        Object last = first;
        while (last instanceof Scannable operator && operator.scanUnsafe(Scannable.Attr.ACTUAL) != null) {
            last = requireNonNull(operator.scanUnsafe(Scannable.Attr.ACTUAL));
        }
        return last;
    }

    private static @Nullable Object below(Scannable operator) {
        return operator.scanUnsafe(Scannable.Attr.ACTUAL);
    }

    /** Returns whether an operator has other sources than the one above, of which some have not ended. */
    private static boolean goesOnWithout(Scannable operator) {
        boolean sourcesKnown = is(operator, Scannable.Attr.TERMINATED, true)
                || SOURCES_FIXED.matcher(operator.stepName()).matches();
        return hasLiveInner(operator) || !sourcesKnown;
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
