package io.reactorrdma.internal.bootstrap;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.endpoint.Address;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.error.ConnectFailedException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.error.UnsupportedException;
import io.reactorrdma.internal.info.Sysfs;
import io.reactorrdma.internal.jni.NativeLibrary;
import io.reactorrdma.internal.loop.LogThrottle;
import io.reactorrdma.internal.transport.Addresses;
import io.reactorrdma.internal.transport.queuepair.PollerContext;
import io.reactorrdma.internal.transport.queuepair.QueuePairType;
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import reactor.util.Logger;
import reactor.util.Loggers;

/**
 * The listeners of one address. They live on one poller, and deal their requests out to all.
 *
 * <p>For connections, {@code rdma://} is a TCP port and shm, with the devices behind a {@link FrontDoor}. For
 * endpoints, it is one port on every transport that works here.
 */
public final class AcceptorGroup {
    private static final Logger LOG = Loggers.getLogger(AcceptorGroup.class);
    private static final int PORT_ATTEMPTS = 16;
    private static final int FIRST_DYNAMIC_PORT = 49_152;
    private static final int PORTS = 65_536;

    private final Supplier<PollerContext> pollers;
    private final Owner owner;
    private final Acceptor.Context context;
    private final List<Acceptor> open = new ArrayList<>();
    private @Nullable FrontDoor frontDoor;
    private Address address;
    private boolean bound;

    /** What the listeners call back. */
    public interface Owner {
        /** On their poller. */
        void onBound(AcceptorGroup group);

        /** Instead of {@link #onBound}; on any thread. */
        void onFailed(RdmaException error);

        /** On the poller that is to serve the request. */
        void onRequest(ConnectionRequest request);

        /** On their poller, when the address is free again. */
        void onClosed();
    }

    /**
     * @param routes those that share the port
     * @param devices those behind the front door, which may be done without
     * @param selector null unless the address is {@code rdma://}
     * @param lacks why some have no route
     */
    private record Plan(
            List<Route> routes,
            List<Route> devices,
            @Nullable FrontDoor frontDoor,
            @Nullable TransportSelector selector,
            List<String> lacks,
            boolean hasIwarp) {}

    private AcceptorGroup(
            Supplier<PollerContext> pollers, PollerContext home, Address address, Settings settings, Owner owner) {
        this.pollers = pollers;
        this.address = address;
        this.owner = owner;
        context = new Acceptor.Context(home, settings, new LogThrottle(), this::deal, this::onClosed);
    }

    /**
     * Starts to listen, on the poller of {@code home}. {@code pollers} gives the one that is to serve a client. Any
     * thread.
     */
    public static void bind(
            AddressResolver resolver,
            Supplier<PollerContext> pollers,
            PollerContext home,
            Address address,
            Settings settings,
            boolean servesConnections,
            Owner owner) {
        TransportSelector.checkType(address, settings.type());
        AcceptorGroup group = new AcceptorGroup(pollers, home, address, settings, owner);
        resolver.resolve(
                home.poller(),
                address,
                hosts -> plan(address, hosts, settings.type(), servesConnections),
                group::bind,
                owner::onFailed);
    }

    private static Plan plan(Address address, List<InetAddress> hosts, QueuePairType type, boolean servesConnections) {
        if (!Addresses.isAutomatic(address)) {
            Route only = Routes.prepare(
                    address, hosts.isEmpty() ? address.host() : hosts.get(0).getHostAddress(), type, true);
            return new Plan(List.of(only), List.of(), null, null, List.of(), false);
        }
        TransportSelector selector = new TransportSelector(address, hosts.get(0));
        Sysfs.Hardware hardware = Sysfs.hardware();
        List<String> lacks = new ArrayList<>();
        if (!servesConnections) {
            List<Route> routes = prepareAny(selector.onNetwork(), lacks);
            Collections.reverse(routes); // The first picks the port, and a TCP port is the likeliest to be taken.
            return new Plan(routes, List.of(), null, selector, lacks, hardware.hasIwarp());
        }
        List<Route> devices = prepareAny(selector.onDevices(hardware), lacks);
        return new Plan(
                List.of(Routes.prepare(selector.on(Transport.TCP), type, true)),
                devices,
                devices.isEmpty() ? null : new FrontDoor(address, hosts.get(0)),
                selector,
                lacks,
                hardware.hasIwarp());
    }

    private static List<Route> prepareAny(List<Address> choices, List<String> lacks) {
        List<Route> routes = new ArrayList<>();
        for (Address choice : choices) {
            try {
                routes.add(Routes.prepare(choice, QueuePairType.RELIABLE, true));
            } catch (UnsupportedException | ConnectFailedException e) {
                lacks.add(String.valueOf(e.getMessage()));
            }
        }
        return routes;
    }

    private void bind(Plan plan) {
        try {
            List<String> lacks = new ArrayList<>(plan.lacks);
            for (int attempt = 1;
                    !tryBind(plan, lacks, plan.selector != null && address.port() == 0 && attempt < PORT_ATTEMPTS);
                    attempt++) {
                closeNow();
                lacks.retainAll(plan.lacks);
            }
            if (plan.frontDoor != null) {
                frontDoor = plan.frontDoor;
                frontDoor.onBound(
                        address,
                        plan.devices.stream()
                                .flatMap(device -> bindDevice(device, plan.hasIwarp, lacks))
                                .toList());
            }
            if (plan.selector != null) {
                log(plan.selector, lacks);
            }
        } catch (RdmaException e) {
            closeNow();
            throw e;
        }
        bound = true;
        owner.onBound(this);
    }

    /** Returns false if the port that one transport picked is taken on another, and a new one may be tried. */
    private boolean tryBind(Plan plan, List<String> lacks, boolean mayRetry) {
        int port = address.port();
        for (Route route : plan.routes) {
            Acceptor acceptor = listen(route.onPort(port));
            if (acceptor.isPortTaken() && plan.hasIwarp && route.transport() == Transport.VERBS && !open.isEmpty()) {
                closeNow();
                acceptor = listen(route.onPort(port));
                lacks.add("An iWARP device takes the TCP port too. For clients without a card,"
                        + " also listen on a tcp:// address with another port.");
            }
            RdmaException failure = acceptor.failure();
            if (failure == null) {
                port = acceptor.address().port();
            } else if (plan.selector != null && route.transport() == Transport.VERBS && !acceptor.isPortTaken()) {
                lacks.add(String.valueOf(failure.getMessage()));
            } else {
                return refuse(acceptor, mayRetry);
            }
        }
        if (plan.selector != null && plan.selector.hasShm()) {
            port = port != 0 ? port : ThreadLocalRandom.current().nextInt(FIRST_DYNAMIC_PORT, PORTS);
            Acceptor acceptor = listen(Routes.prepare(plan.selector.onShm(port), QueuePairType.RELIABLE, true));
            if (acceptor.failure() != null) {
                return refuse(acceptor, mayRetry);
            }
        }
        if (open.isEmpty()) {
            throw new ConnectFailedException("Cannot listen on " + address + ". " + String.join(" ", lacks));
        }
        address = Addresses.isShm(address) ? address : Addresses.of(address.scheme(), address.host(), port, address);
        return true;
    }

    /**
     * Verbs takes the front door's number if it can, so that a client which dials that there is told what to do. An
     * iWARP card would take the door's own clients.
     */
    private Stream<Address> bindDevice(Route device, boolean hasIwarp, List<String> lacks) {
        Acceptor acceptor =
                listen(device.onPort(device.transport() == Transport.VERBS && !hasIwarp ? address.port() : 0));
        if (acceptor.isPortTaken()) {
            acceptor = listen(device.onPort(0));
        }
        RdmaException failure = acceptor.failure();
        if (failure != null) {
            lacks.add(String.valueOf(failure.getMessage()));
            return Stream.empty();
        }
        return Stream.of(acceptor.address());
    }

    private Acceptor listen(Route route) {
        Acceptor acceptor = route.listen(context);
        if (acceptor.failure() == null) {
            open.add(acceptor);
        }
        return acceptor;
    }

    private static boolean refuse(Acceptor acceptor, boolean mayRetry) {
        if (acceptor.isPortTaken() && mayRetry) {
            return false;
        }
        throw requireNonNull(acceptor.failure());
    }

    private void log(TransportSelector selector, List<String> lacks) {
        List<String> schemes = open.stream().map(one -> one.address().scheme()).toList();
        String why = String.join(" ", lacks);
        if (Addresses.isShm(open.get(0).address()) && !selector.isLoopback()) {
            LOG.warn("{} listens on shm alone, which no other host reaches. {}", address, why);
        } else if (!lacks.isEmpty() && NativeLibrary.isAvailable()) {
            LOG.info("{} listens on {}. {}", address, String.join(" and ", schemes), why);
        }
    }

    private void deal(Arrival arrival) {
        PollerContext server = pollers.get();
        ConnectionRequest request =
                new ConnectionRequest(arrival, server, arrival.transport() == Transport.SHM ? null : frontDoor);
        boolean taken = server.poller().execute(() -> {
            try {
                owner.onRequest(request);
            } catch (RdmaException e) {
                context.log().log(
                        LOG::warn,
                        "Cannot accept a connection on " + address + " from " + arrival.peer() + ": " + e.getMessage());
            }
        });
        if (!taken) {
            arrival.drop().run();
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
        context.home().poller().execute(this::closeNow);
    }

    /** Like {@link #close}, on their poller. The address is free when it returns. */
    public void closeNow() {
        List.copyOf(open).forEach(Acceptor::close);
    }
}
