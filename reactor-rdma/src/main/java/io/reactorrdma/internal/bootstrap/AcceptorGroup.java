package io.reactorrdma.internal.bootstrap;

import io.reactorrdma.endpoint.Address;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.error.UnsupportedException;
import io.reactorrdma.internal.info.Sysfs;
import io.reactorrdma.internal.jni.Errno;
import io.reactorrdma.internal.transport.Addresses;
import io.reactorrdma.internal.transport.queuepair.NativeErrors;
import io.reactorrdma.internal.transport.queuepair.NetworkPath;
import io.reactorrdma.internal.transport.queuepair.PollerContext;
import io.reactorrdma.internal.transport.queuepair.QueuePairType;
import io.reactorrdma.internal.transport.queuepair.ResolvedAddress;
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import reactor.util.Logger;
import reactor.util.Loggers;

/** The native listeners of one address: for {@code rdma://}, one on each transport that works here, on one port. */
public final class AcceptorGroup {
    private static final Logger LOG = Loggers.getLogger(AcceptorGroup.class);
    private static final int PORT_ATTEMPTS = 16;
    private static final int FIRST_DYNAMIC_PORT = 49_152;
    private static final int PORTS = 65_536;

    private final Supplier<PollerContext> pollers;
    private final PollerContext home;
    private final Owner owner;
    private final NetworkPath path;
    private final List<Acceptor> open = new ArrayList<>();
    private Address address;
    private boolean bound;

    /** What the listeners call back. */
    public interface Owner {
        /** On their poller. */
        void onBound(AcceptorGroup group);

        /** Instead of {@link #onBound}; on any thread. */
        void onFailed(RdmaException error);

        /** On the poller that is to serve the request. */
        void onRequest(Acceptor.Request request);

        /** On their poller, when the address is free again. */
        void onClosed();
    }

    /** The routes of an address, and for {@code rdma://} its selector and why some have no route. */
    private record Plan(
            List<ResolvedAddress> routes, @Nullable TransportSelector selector, List<String> lacks, boolean hasIwarp) {}

    private AcceptorGroup(
            Supplier<PollerContext> pollers, PollerContext home, Address address, NetworkPath path, Owner owner) {
        this.path = path;
        this.pollers = pollers;
        this.home = home;
        this.address = address;
        this.owner = owner;
    }

    /** Starts to listen, on the poller of {@code home}. Any thread. */
    public static void bind(PollerGroup pollers, PollerContext home, Address address, Settings settings, Owner owner) {
        TransportSelector.checkType(address, settings.type());
        AcceptorGroup group = new AcceptorGroup(() -> pollers.next(settings), home, address, settings.path(), owner);
        pollers.resolver()
                .resolve(
                        home.poller(),
                        address,
                        hosts -> plan(address, hosts, settings.type()),
                        group::bind,
                        owner::onFailed);
    }

    private static Plan plan(Address address, List<InetAddress> hosts, QueuePairType type) {
        if (!Addresses.isAutomatic(address)) {
            return new Plan(List.of(ResolvedAddress.prepare(address, hosts, type, true)), null, List.of(), false);
        }
        TransportSelector selector = new TransportSelector(address, hosts.get(0));
        Plan plan = new Plan(new ArrayList<>(), selector, new ArrayList<>(), Sysfs.hasIwarp());
        for (Address choice : selector.onNetwork()) {
            try {
                // Fabric goes first, and picks the port: a TCP port is the likeliest to be taken.
                plan.routes.add(0, ResolvedAddress.prepare(choice, type, true));
            } catch (UnsupportedException e) {
                plan.lacks.add(String.valueOf(e.getMessage()));
            }
        }
        return plan;
    }

    private void bind(Plan plan) {
        try {
            for (int attempt = 1; !bound; attempt++) {
                bound = tryBind(plan, plan.selector != null && address.port() == 0 && attempt < PORT_ATTEMPTS);
                if (!bound) {
                    closeNow();
                }
            }
        } catch (RdmaException e) {
            closeNow();
            throw e;
        }
        owner.onBound(this);
    }

    /** Returns false if the port that one transport picked is taken on another, and a new one may be tried. */
    private boolean tryBind(Plan plan, boolean mayRetry) {
        List<String> lacks = new ArrayList<>(plan.lacks);
        int port = address.port();
        for (ResolvedAddress route : plan.routes) {
            int error = listen(route.onPort(port));
            if (error == Errno.EADDRINUSE && plan.hasIwarp && route.transport() == Transport.VERBS && !open.isEmpty()) {
                closeNow();
                error = listen(route.onPort(port));
                lacks.add("An iWARP device takes the TCP port too. For clients without a card, also listen"
                        + " on a fabric:// address with another port.");
            }
            if (error == 0) {
                port = open.get(0).address().port();
            } else if (plan.selector != null && route.transport() == Transport.VERBS && error != Errno.EADDRINUSE) {
                lacks.add(String.valueOf(
                        NativeErrors.ofBind(route.address(), error).getMessage()));
            } else {
                return refuse(route.onPort(port).address(), error, mayRetry);
            }
        }
        if (plan.selector != null && plan.selector.isLocal()) {
            port = port != 0 ? port : ThreadLocalRandom.current().nextInt(FIRST_DYNAMIC_PORT, PORTS);
            int error = listen(ResolvedAddress.prepare(plan.selector.onShm(port), QueuePairType.RELIABLE, true));
            if (error < 0) {
                return refuse(plan.selector.onShm(port), error, mayRetry);
            }
        }
        if (open.isEmpty()) {
            throw NativeErrors.ofBind(address, Errno.EADDRNOTAVAIL);
        }
        address = Addresses.isShm(address) ? address : Addresses.of(address.scheme(), address.host(), port, address);
        if (plan.selector != null) {
            log(plan.selector, lacks);
        }
        return true;
    }

    private int listen(ResolvedAddress route) {
        Acceptor acceptor = new Acceptor(pollers, home, route, path, owner::onRequest, this::onClosed);
        if (acceptor.error() == 0) {
            open.add(acceptor);
        }
        return acceptor.error();
    }

    private static boolean refuse(Address where, int error, boolean mayRetry) {
        if (error == Errno.EADDRINUSE && mayRetry) {
            return false;
        }
        throw NativeErrors.ofBind(where, error);
    }

    private void log(TransportSelector selector, List<String> lacks) {
        List<String> schemes = open.stream().map(one -> one.address().scheme()).toList();
        String why = String.join(" ", lacks);
        if (Addresses.isShm(open.get(0).address()) && !selector.isLoopback()) {
            LOG.warn("{} listens on shm alone, which no other host reaches. {}", address, why);
        } else if (!lacks.isEmpty()) {
            LOG.info("{} listens on {}. {}", address, String.join(" and ", schemes), why);
        }
    }

    private void onClosed(Acceptor acceptor) {
        open.remove(acceptor);
        if (bound && open.isEmpty()) {
            owner.onClosed();
        }
    }

    /** Returns the address, with the port that was picked. */
    public Address address() {
        return address;
    }

    /** Stops accepting. Any thread. */
    public void close() {
        home.poller().execute(this::closeNow);
    }

    private void closeNow() {
        List.copyOf(open).forEach(Acceptor::close);
    }
}
