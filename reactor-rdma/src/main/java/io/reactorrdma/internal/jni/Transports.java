package io.reactorrdma.internal.jni;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.reactorrdma.endpoint.Address;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.error.UnsupportedException;
import java.util.Locale;

/** Finds the native table of a transport, loading its system libraries only when it is first used. */
public final class Transports {
    private static long verbs;

    private Transports() {}

    /** Returns the transport that an address names. */
    public static Transport of(Address address) {
        return Transport.valueOf(address.scheme().toUpperCase(Locale.ROOT));
    }

    /** Returns whether {@link #table} never blocks for this transport, whose hosts are just names. */
    public static boolean isBuiltIn(Transport transport) {
        return transport == Transport.SHM;
    }

    /**
     * Returns the table of a transport that can work here. Unless the transport is built in, this is slow.
     *
     * @throws UnsupportedException with the remedy, if it cannot
     */
    public static long table(Transport transport) {
        return switch (transport) {
            case SHM -> Natives.transportShm();
            case VERBS -> verbs();
        };
    }

    private static synchronized long verbs() {
        if (verbs == 0) {
            verbs = load(Transport.VERBS, "libibverbs1, librdmacm1 and ibverbs-providers (rdma-core)");
        }
        if (Natives.transportProbe(verbs) < 0) {
            throw new UnsupportedException("verbs:// needs an RDMA device, and none was found. Check ibv_devices, the"
                    + " ibverbs-providers package and access to /dev/infiniband; on one host, use shm://.");
        }
        return verbs;
    }

    private static long load(Transport transport, String packages) {
        byte[] reason = new byte[512];
        long table = NativeLibrary.withFile(
                "libreactor_rdma_" + transport + ".so",
                file -> Natives.transportLoad(file.toString().getBytes(UTF_8), reason));
        if (table == Errno.ENOENT) {
            throw new UnsupportedException(transport + ":// cannot load its system libraries ("
                    + new String(reason, UTF_8).trim() + "). Install " + packages + ".");
        }
        if (table < 0) {
            throw new UnsupportedException("The " + transport
                    + " library is from another version of reactor-rdma. Keep one version on the class path.");
        }
        return table;
    }
}
