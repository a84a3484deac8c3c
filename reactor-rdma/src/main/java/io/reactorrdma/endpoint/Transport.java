package io.reactorrdma.endpoint;

import java.util.Locale;

/** What carries a connection. */
public enum Transport {
    /** Shared memory, between processes of one user on one host. */
    SHM,
    /** An RDMA device, through libibverbs and librdmacm. */
    VERBS,
    /** A libfabric provider, such as EFA's. */
    FABRIC,
    /** A socket. It needs no device and no native code. */
    TCP;

    /** Returns the name in lower case, as addresses and meter tags have it. */
    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
