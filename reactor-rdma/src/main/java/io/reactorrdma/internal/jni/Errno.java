package io.reactorrdma.internal.jni;

import io.reactorrdma.error.LimitException;
import io.reactorrdma.error.UnsupportedException;

/** The Linux error numbers that Java tells apart, negative as the natives return them. */
public final class Errno {
    public static final int EPERM = -1;
    public static final int ENOENT = -2;
    public static final int EAGAIN = -11;
    public static final int ENOMEM = -12;
    public static final int EACCES = -13;
    public static final int EFAULT = -14;
    public static final int EBUSY = -16;
    public static final int ENODEV = -19;
    public static final int EINVAL = -22;
    public static final int ENFILE = -23;
    public static final int EMFILE = -24;
    public static final int ENOSPC = -28;
    public static final int ENODATA = -61;
    public static final int EPROTO = -71;
    public static final int EMSGSIZE = -90;
    public static final int EPROTONOSUPPORT = -93;
    public static final int EOPNOTSUPP = -95;
    public static final int EADDRINUSE = -98;
    public static final int EADDRNOTAVAIL = -99;
    public static final int ECONNRESET = -104;
    public static final int ETIMEDOUT = -110;
    public static final int ECONNREFUSED = -111;
    public static final int EINPROGRESS = -115;
    public static final int ECANCELED = -125;

    public static final String MEMLOCK_REMEDY =
            "Raise it with ulimit -l, LimitMEMLOCK= in systemd or --ulimit memlock in Docker.";

    private Errno() {}

    /** Returns the system's words for an error. */
    public static String describe(long error) {
        return Natives.errorName((int) error);
    }

    /** Returns a native result that is not an error; else throws, saying that we could not do {@code action}. */
    public static long check(long result, String action) {
        if (result >= 0) {
            return result;
        }
        String failure = "Cannot " + action + ": " + describe(result) + ". ";
        throw switch ((int) result) {
            case EMFILE, ENFILE -> new LimitException(failure + "Raise the limit on open files (ulimit -n).");
            case ENOMEM, ENOSPC, EAGAIN ->
                new LimitException(failure + "Close what is not needed, or raise the limits on memory (on a device,"
                        + " ulimit -l, which is " + memlockLimit() + ").");
            default -> new UnsupportedException(failure + "The kernel log may say more.");
        };
    }

    /** Returns the limit on locked memory, in words. */
    public static String memlockLimit() {
        long limit = Natives.memlockLimit();
        return limit == Long.MAX_VALUE ? "unlimited" : limit + " bytes";
    }
}
