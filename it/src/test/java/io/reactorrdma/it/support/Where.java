package io.reactorrdma.it.support;

import io.reactorrdma.endpoint.Transport;

/** The transport under test: shm, or verbs if the run was given a device's address. */
public final class Where {
    public static final String VERBS_HOST = "it.verbsHost";

    private Where() {}

    public static Transport transport() {
        return System.getProperty(VERBS_HOST) == null ? Transport.SHM : Transport.VERBS;
    }

    /** Returns an address that a listener can bind. */
    public static String freeAddress() {
        return transport() == Transport.SHM
                ? "shm://test-" + ProcessHandle.current().pid() + "-" + System.nanoTime()
                : "verbs://" + System.getProperty(VERBS_HOST) + ":0";
    }
}
