package io.reactorrdma.internal.memory;

import io.reactorrdma.error.ConnectionClosedException;
import io.reactorrdma.error.InvalidStateException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.loop.EventExecutor;
import io.reactorrdma.internal.loop.PollerThreads;
import io.reactorrdma.internal.loop.VoidPromise;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;

/**
 * Who is using a wrapped buffer, so that closing its region can take it back from them. Each looks at {@link
 * #isRecalled} before it touches the buffer, on its poller; so an iteration of that poller after the recall is enough,
 * unless a device has the buffer. Any thread.
 */
public final class LoanRegistry {
    /** Time for a healthy peer to let work end and to answer a revoke, which saves its connection. */
    private static final Duration GRACE = Duration.ofMillis(200);

    private static final Duration LOOK_AGAIN = Duration.ofMillis(50);

    /**
     * One operation's or grant's use of the buffer. All of it is for the poller.
     *
     * @param onDevice tells whether a device can touch the buffer for it
     * @param stop posts no more of it
     * @param abort ends its connection
     */
    public record Loan(EventExecutor poller, BooleanSupplier onDevice, Runnable stop, Consumer<RdmaException> abort) {}

    private final Map<Object, Loan> loans = new ConcurrentHashMap<>();
    private final VoidPromise allEnded = new VoidPromise();
    private volatile boolean recalled;

    public static InvalidStateException recalled() {
        return new InvalidStateException(
                "The wrapped buffer's region was closed before this had ended. Wait for idle() before you close it.");
    }

    /** On the loan's poller. Throws if it is too late. */
    public void add(Object borrower, Loan loan) {
        loans.put(borrower, loan); // Before the look, so that we see the recall or it sees us.
        if (recalled) {
            remove(borrower);
            throw recalled();
        }
    }

    void remove(Object borrower) {
        loans.remove(borrower);
        if (recalled && loans.isEmpty()) {
            allEnded.complete(null);
        }
    }

    boolean isRecalled() {
        return recalled;
    }

    /** Returns once nothing can touch the buffer, or throws if that cannot be waited for. */
    void recall() {
        recalled = true;
        loans.forEach((borrower, loan) -> {
            loan.poller.execute(() -> takeBack(borrower, loan));
            if (loan.poller.inEventLoop() && !loan.onDevice.getAsBoolean()) {
                remove(borrower);
            }
        });
        while (!loans.isEmpty()) {
            if (PollerThreads.contains(Thread.currentThread())
                    || loans.values().stream().anyMatch(loan -> loan.poller.isBlocked())) {
                throw new InvalidStateException(
                        "The region is closed, but its buffer may still be touched, and"
                                + " a poller cannot wait for that or"
                                + " is blocked. Reuse or free the buffer only once idle() has completed.",
                        RdmaException.Outcome.UNKNOWN);
            }
            allEnded.await(LOOK_AGAIN);
        }
    }

    private void takeBack(Object borrower, Loan loan) {
        if (loan.onDevice.getAsBoolean()) {
            loan.poller.schedule(GRACE, () -> abortFor(borrower, loan));
        } else {
            remove(borrower);
        }
        loan.stop.run();
    }

    private void abortFor(Object borrower, Loan loan) {
        if (loans.containsKey(borrower) && loan.onDevice.getAsBoolean()) {
            loan.abort.accept(new ConnectionClosedException(
                    "The connection was aborted, because a wrapped buffer's region was closed while the device could"
                            + " still touch it. Revoke its grants, and wait for idle(), before you close it.",
                    RdmaException.Outcome.UNKNOWN,
                    null));
        } else {
            remove(borrower);
        }
    }
}
