package io.reactorrdma.internal.memory;

import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.Set;

/**
 * The bound on what peers can make one {@code Rdma} hold. Each use has a part of its own. A connection draws on it
 * through an {@link Account}. Any thread.
 */
public final class MemoryBudget {
    /** What memory is held for, and the eighths of the budget that it may have. */
    public enum Use {
        /** What a connection cannot do without: its first credits, and the peer's metadata and grants. */
        CONNECTIONS(4),
        /** Messages that wait, beyond the first credits; and the requests and replies that a responder holds. */
        WINDOWS(2),
        /** What only makes a connection faster. */
        BUFFERS(1),
        /** Messages longer than their window, and replies to them, until they are taken. They may use what is free. */
        ASSEMBLY(1);

        private final int eighths;

        Use(int eighths) {
            this.eighths = eighths;
        }
    }

    private static final Use[] USES = Use.values();

    private final long limit;

    // Guarded by this.
    private final long[] used = new long[USES.length];
    private final Set<Claim> waiting = new LinkedHashSet<>();
    private int assembling;
    private int sharers;
    private int denied;
    private int backlogs;

    private volatile long fairShare = Long.MAX_VALUE;

    public MemoryBudget(long limit) {
        this.limit = limit;
    }

    public long limit() {
        return limit;
    }

    public synchronized long used(Use use) {
        return used[use.ordinal()];
    }

    /** Returns whether the windows' part is overdrawn, and a responder with this backlog has more than its share. */
    public synchronized boolean isOverShare(long backlog) {
        return used(Use.WINDOWS) > part(Use.WINDOWS) && backlog > part(Use.WINDOWS) / Math.max(1, backlogs);
    }

    /** Counts one more, or one fewer, of the responders that have a backlog. */
    public synchronized void countBacklog(int change) {
        backlogs += change;
    }

    private long part(Use use) {
        return limit / 8 * use.eighths;
    }

    private long usedByOthers() {
        return used(Use.CONNECTIONS) + used(Use.WINDOWS) + used(Use.BUFFERS);
    }

    /**
     * However long a message is, it leaves a quarter to the other uses. Windows and buffers may have filled that before
     * it came, so it does not count against the first eighth that connections need.
     */
    private boolean hasRoomInAll(Use use, long bytes) {
        boolean essential = use == Use.CONNECTIONS && used(use) + bytes <= limit / 8;
        long assembly = essential ? 0 : Math.min(used(Use.ASSEMBLY), limit / 4 * 3);
        return usedByOthers() + bytes + Math.max(part(Use.ASSEMBLY), assembly) <= limit;
    }

    /** One at a time may be of any length, which is how every message gets its turn. */
    private boolean admits(long bytes) {
        long held = used(Use.ASSEMBLY);
        long all = usedByOthers() + held;
        return held + bytes <= part(Use.ASSEMBLY)
                || all + bytes <= limit / 2
                || (assembling == 0 && (held <= part(Use.ASSEMBLY) || all <= limit / 4 * 3));
    }

    /** Returns whether a long message waits for room. */
    public synchronized boolean hasWaiters() {
        return !waiting.isEmpty();
    }

    private void grantClaims() {
        for (Iterator<Claim> all = waiting.iterator(); all.hasNext(); ) {
            Claim claim = all.next();
            if (!admits(claim.bytes)) {
                return;
            }
            all.remove();
            used[Use.ASSEMBLY.ordinal()] += claim.bytes;
            claim.granted = true;
            assembling++;
            if (claim.hasWaited) {
                claim.onGranted.run();
            }
        }
    }

    /**
     * Asks for room to put a message together. If that must wait its turn, {@code onGranted} tells; it must not block.
     */
    public synchronized Claim claim(long bytes, Runnable onGranted) {
        Claim claim = new Claim(bytes, onGranted);
        waiting.add(claim);
        grantClaims();
        claim.hasWaited = true;
        return claim;
    }

    public Account open() {
        return new Account();
    }

    /** Room for one long message, or a place in the line for it. */
    public final class Claim {
        private final long bytes;
        private final Runnable onGranted;
        private boolean hasWaited;
        private volatile boolean granted;

        private Claim(long bytes, Runnable onGranted) {
            this.bytes = bytes;
            this.onGranted = onGranted;
        }

        public boolean isGranted() {
            return granted;
        }

        /** Ends it, and returns whether it was granted. Then its room counts in the account from now on. */
        public boolean handTo(Account account) {
            synchronized (MemoryBudget.this) {
                boolean wasGranted = granted;
                waiting.remove(this);
                if (wasGranted) {
                    used[Use.ASSEMBLY.ordinal()] -= bytes;
                    account.add(Use.ASSEMBLY, bytes);
                    assembling--;
                }
                granted = false;
                grantClaims();
                return wasGranted;
            }
        }
    }

    /** What one connection holds. Once closed it holds nothing, whatever is asked of it. */
    public final class Account {
        private final long[] held = new long[USES.length];
        private boolean shares;
        private boolean isDenied;
        private boolean closed;

        private Account() {}

        public boolean tryTake(Use use, long bytes) {
            synchronized (MemoryBudget.this) {
                return used(use) + bytes <= part(use) && tryBorrow(use, bytes);
            }
        }

        /** Like {@link #tryTake}, but also from what other uses leave free. */
        public boolean tryBorrow(Use use, long bytes) {
            synchronized (MemoryBudget.this) {
                boolean fits = !closed && hasRoomInAll(use, bytes);
                add(use, fits ? bytes : 0);
                return fits;
            }
        }

        /** Counts memory that is held already, whether or not there is room; or, if negative, that no longer is. */
        public void add(Use use, long bytes) {
            synchronized (MemoryBudget.this) {
                if (!closed) {
                    held[use.ordinal()] += bytes;
                    used[use.ordinal()] += bytes;
                }
                if (bytes < 0 && !waiting.isEmpty()) {
                    grantClaims();
                }
            }
        }

        public void give(Use use, long bytes) {
            add(use, -bytes);
        }

        public void giveAll(Use use) {
            synchronized (MemoryBudget.this) {
                give(use, held[use.ordinal()]);
            }
        }

        /** Tells whether its window has grown or wants to, and whether that was refused for want of room. */
        public void setSharing(boolean wantsShare, boolean wasDenied) {
            synchronized (MemoryBudget.this) {
                sharers += Boolean.compare(wantsShare, shares);
                denied += Boolean.compare(wasDenied, isDenied);
                shares = wantsShare;
                isDenied = wasDenied;
                fairShare = denied == 0 ? Long.MAX_VALUE : part(Use.WINDOWS) / Math.max(1, sharers);
            }
        }

        /** Returns how much a window may add to its first size while some other cannot grow. */
        public long fairShare() {
            return fairShare;
        }

        public void close() {
            synchronized (MemoryBudget.this) {
                for (Use use : USES) {
                    giveAll(use);
                }
                setSharing(false, false);
                closed = true;
            }
        }
    }
}
