package io.reactorrdma.internal.jni;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.error.UnsupportedException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Finds the native table of a transport, loading its system libraries only when it is first used. */
public final class TransportLoader {
    private static final Loader VERBS =
            new Loader(Transport.VERBS, "libibverbs1, librdmacm1 and ibverbs-providers (rdma-core)", List.of());

    /** docs/transports.md tells users of these settings. */
    private static final Loader FABRIC = new Loader(
            Transport.FABRIC,
            "libfabric1 (libfabric on Fedora, RHEL and conda-forge)",
            List.of(
                    // Else libraries that libfabric pulls in take over SIGSEGV, which the JVM needs.
                    "IPATH_NO_BACKTRACE=1",
                    "HFI_NO_BACKTRACE=1",
                    // Else some providers patch mmap and munmap.
                    "FI_MR_CACHE_MONITOR=disabled",
                    // Else EFA uses libfabric's shared memory on one host.
                    "FI_EFA_ENABLE_SHM_TRANSFER=0",
                    // An endpoint has one peer; the default asks for deeper queues than Soft-RoCE has.
                    "FI_UNIVERSE_SIZE=16",
                    // Else closing a connection under traffic can touch freed memory.
                    "FI_OFI_RXM_USE_SRX=1",
                    "FI_OFI_RXM_SAR_LIMIT=0",
                    // Else 1.17 speaks a protocol that 2.x does not.
                    "FI_OFI_RXM_ENABLE_DYN_RBUF=0",
                    // The defaults cost over 80 MiB for each end of a connection.
                    "FI_OFI_RXM_BUFFER_SIZE=2048",
                    "FI_OFI_RXM_MSG_RX_SIZE=128",
                    // Else each step of connecting can wait 10 ms.
                    "FI_OFI_RXM_CM_PROGRESS_INTERVAL=1000"));

    /** What {@link Errno#EPROTONOSUPPORT} means, from libfabric. */
    public static final Obstacle OLD_EFA = new Obstacle(
            "This libfabric's efa provider can hang when a connection is closed.", "Install libfabric 2.5 or later.");

    private TransportLoader() {}

    /** Why a transport cannot work here, and what to do about it, as a sentence each. */
    public record Obstacle(String description, String remedy) {}

    /** Returns what keeps a transport from working here, if anything does. But for shm, this is slow. */
    public static @Nullable Obstacle obstacle(Transport transport) {
        String cause = NativeLibrary.unavailabilityCause();
        if (cause != null) {
            return new Obstacle(transport + ":// needs the native library; tcp:// and rdma:// do not.", cause);
        }
        if (transport == Transport.SHM) {
            return null;
        }
        Loader loader = loaderOf(transport);
        Obstacle obstacle = loader.load();
        if (obstacle == null && Natives.transportProbe(loader.table) < 0) {
            return new Obstacle(
                    transport + ":// needs an RDMA device, and none was found.",
                    "Check ibv_devices, the ibverbs-providers package, and access to rdma_cm and uverbs* in"
                            + " /dev/infiniband; without a card, use rdma://.");
        }
        return obstacle;
    }

    /**
     * Returns the table of a transport that can work here. But for shm, this is slow.
     *
     * @throws UnsupportedException with the remedy, if it cannot
     */
    public static long table(Transport transport) {
        Obstacle obstacle = obstacle(transport);
        if (obstacle != null) {
            throw new UnsupportedException(obstacle.description + " " + obstacle.remedy);
        }
        return transport == Transport.SHM ? Natives.transportShm() : loaderOf(transport).table;
    }

    /**
     * Returns whether libfabric may run over sockets, which is how the tests reach its code with no device. Those
     * providers trust what a stranger sends, and some corrupt memory when a connection is closed under load.
     */
    public static boolean allowsSocketProviders() {
        return Boolean.getBoolean("reactorrdma.test.socketProviders");
    }

    /** Returns whether connections and endpoints may not use this provider. */
    public static boolean refuses(String provider) {
        return provider.matches("(tcp|net|sockets|udp|ofi_rxm|ofi_rxd)(;.*)?") && !allowsSocketProviders();
    }

    private static Loader loaderOf(Transport transport) {
        return transport == Transport.VERBS ? VERBS : FABRIC;
    }

    private static final class Loader {
        private final Transport transport;
        private final String packages;
        private final List<String> environment;
        private volatile long table;
        private @Nullable Obstacle obstacle;

        Loader(Transport transport, String packages, List<String> environment) {
            this.transport = transport;
            this.packages = packages;
            this.environment = environment;
        }

        /** Tries once, so a library that is installed later takes a restart. */
        synchronized @Nullable Obstacle load() {
            if (table == 0 && obstacle == null) {
                obstacle = tryToLoad();
            }
            return obstacle;
        }

        private @Nullable Obstacle tryToLoad() {
            for (String setting : environment) {
                Errno.check(
                        Natives.environmentDefault(setting.getBytes(UTF_8), setting.indexOf('=')), "set " + setting);
            }
            byte[] reason = new byte[512];
            long result = NativeLibrary.withFile(
                    "libreactor_rdma_" + transport + ".so",
                    file -> Natives.transportLoad(file.toString().getBytes(UTF_8), reason));
            if (result == Errno.ENOENT) {
                return new Obstacle(
                        transport + ":// cannot load its system libraries (" + new String(reason, UTF_8).trim() + ").",
                        "Install " + packages + ".");
            }
            if (result < 0) {
                return new Obstacle(
                        "The " + transport + " library is from another version of reactor-rdma.",
                        "Keep one version on the class path.");
            }
            table = result;
            return null;
        }
    }
}
