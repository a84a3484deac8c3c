package io.reactorrdma.internal.bootstrap;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.endpoint.Address;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.error.ConnectFailedException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.info.Sysfs;
import io.reactorrdma.internal.jni.NativeLibrary;
import io.reactorrdma.internal.loop.IoHandler;
import io.reactorrdma.internal.loop.ScheduledTask;
import io.reactorrdma.internal.loop.TimerQueue;
import io.reactorrdma.internal.transport.Addresses;
import io.reactorrdma.internal.transport.ChannelErrors;
import io.reactorrdma.internal.transport.EndpointListener;
import io.reactorrdma.internal.transport.TransportEndpoint;
import io.reactorrdma.internal.transport.queuepair.PollerContext;
import io.reactorrdma.internal.transport.queuepair.QueuePairOptions;
import java.net.InetAddress;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import reactor.util.Logger;
import reactor.util.Loggers;

/**
 * Gets an endpoint to an address within the connect timeout. It tries each address of the host, and for {@code
 * rdma://} one transport after another, until a listener answers: a rejection is an answer too. Poller only, but for
 * the constructor.
 */
public final class Connector implements IoHandler {
    private static final Logger LOG = Loggers.getLogger(Connector.class);

    /** A host without a card does not refuse a verbs request: it never sees it. So verbs first gets little time. */
    private static final Duration VERBS_WAIT = Duration.ofSeconds(1);

    /** For an address of a host that has others. It outlasts one lost SYN. */
    private static final Duration HOST_WAIT = Duration.ofSeconds(2);

    private static final int SHARE = 4;
    private static final int MAX_REDIALS = 8;

    private final PollerContext pollerContext;
    private final Address address;
    private final Settings settings;
    private final QueuePairOptions options;
    private final AddressResolver resolver;
    private final EndpointListener listener;
    private final Consumer<RdmaException> onFailed;
    private final ArrayDeque<Candidate> untried = new ArrayDeque<>();
    private final List<String> reasons = new ArrayList<>();
    private final Set<Transport> passedOver = EnumSet.noneOf(Transport.class);
    private long id;
    private @Nullable ScheduledTask deadline;
    private @Nullable ScheduledTask patience;
    private @Nullable TransportEndpoint endpoint;
    private @Nullable RdmaException stopped;
    private Transport trying = Transport.SHM;
    private Sysfs.Hardware hardware = Sysfs.Hardware.NONE;
    private Runnable redial = () -> {};
    private int redials;
    private long deadlineNanos;
    private boolean ended;

    /** One way to the peer. On its last try it has all the time that is left. */
    private record Candidate(Address address, String host, boolean lastTry) {
        Candidate(Address address) {
            this(address, address.host(), false);
        }
    }

    private record Start(List<Candidate> candidates, List<String> reasons, Sysfs.Hardware hardware) {}

    /** The listener is each endpoint's, and must pass its end on to {@link #onEndpointClosed}. */
    public Connector(
            PollerContext pollerContext,
            AddressResolver resolver,
            Address address,
            Settings settings,
            QueuePairOptions options,
            EndpointListener listener,
            Consumer<RdmaException> onFailed) {
        this.pollerContext = pollerContext;
        this.address = address;
        this.settings = settings;
        this.options = options;
        this.resolver = resolver;
        this.listener = listener;
        this.onFailed = onFailed;
    }

    public void start() {
        TransportSelector.checkType(address, settings.type());
        id = pollerContext.poller().enlist(this);
        Duration timeout = settings.connectTimeout();
        deadlineNanos = pollerContext.poller().nanoTime() + TimerQueue.nanos(timeout);
        deadline = pollerContext
                .poller()
                .schedule(timeout, () -> stop(ChannelErrors.ofTimeout(address, timeout, reasons())));
        if (Addresses.isShm(address)) {
            begin(findCandidates(List.of()));
        } else {
            resolver.resolve(pollerContext.poller(), address, this::findCandidates, this::begin, this::fail);
        }
    }

    private Start findCandidates(List<InetAddress> found) {
        List<InetAddress> hosts =
                found.stream().map(NameResolver::toDial).distinct().toList();
        Start start = new Start(
                new ArrayList<>(), new ArrayList<>(), usesFrontDoor() ? Sysfs.hardware() : Sysfs.Hardware.NONE);
        if (Addresses.isAutomatic(address)) {
            List<TransportSelector> all = hosts.stream()
                    .map(host -> new TransportSelector(address, host))
                    .toList();
            Stream.concat(
                            all.stream().flatMap(selector -> selector.findOnShm(start.reasons).stream()),
                            all.stream()
                                    .flatMap(selector -> usesFrontDoor()
                                            ? Stream.of(selector.on(Transport.TCP))
                                            : selector.onNetwork().stream()))
                    .distinct()
                    .map(Candidate::new)
                    .forEach(start.candidates::add);
        } else if (hosts.size() > 1) {
            hosts.forEach(host -> start.candidates.add(
                    new Candidate(Addresses.of(address.scheme(), host.getHostAddress(), address.port(), address))));
        } else {
            start.candidates.add(new Candidate(
                    address, hosts.isEmpty() ? address.host() : hosts.get(0).getHostAddress(), true));
        }
        return start;
    }

    private void begin(Start start) {
        hardware = start.hardware;
        untried.addAll(start.candidates);
        if (!start.reasons.isEmpty()) {
            passedOver.add(Transport.SHM);
        }
        reasons.addAll(start.reasons);
        tryNext();
    }

    private void tryNext() {
        Candidate next = untried.poll();
        if (next == null) {
            fail(new ConnectFailedException("Cannot connect to " + address
                    + (Addresses.isAutomatic(address) ? " by any transport." : " at any address.") + reasons()
                    + (usesFrontDoor()
                            ? " If the server listens on verbs:// or with a ?provider= on fabric://, connect to that."
                            : "")));
        } else if (!ended) {
            trying = Addresses.transportOf(next.address);
            resolver.prepare(
                    pollerContext.poller(),
                    next.address,
                    () -> Routes.prepare(next.address, next.host, settings.type(), false),
                    route -> dial(next, route),
                    this::fallBack);
        }
    }

    private void dial(Candidate candidate, Route route) {
        if (ended) {
            return;
        }
        TransportEndpoint attempt = route.endpoint(pollerContext, options);
        endpoint = attempt;
        redial = () -> {
            untried.addFirst(candidate);
            tryNext();
        };
        attempt.setListener(listener);
        attempt.dial();
        if (route.transport() != Transport.SHM
                && !candidate.lastTry
                && untried.stream().anyMatch(other -> !other.lastTry)) {
            Duration brief = Collections.min(List.of(
                    route.transport() == Transport.VERBS ? VERBS_WAIT : HOST_WAIT,
                    settings.connectTimeout().dividedBy(SHARE)));
            patience = pollerContext.poller().schedule(brief, () -> {
                if (attempt.context().isUsable() && !attempt.wasAnswered()) {
                    untried.add(new Candidate(candidate.address, candidate.host, true)); // should nothing else answer
                    attempt.context()
                            .abort(new ConnectFailedException(
                                    route.address() + " did not answer within " + brief.toMillis() + " ms."));
                }
            });
        }
    }

    private void fallBack(RdmaException why) {
        if (ended || (!Addresses.isAutomatic(address) && untried.isEmpty() && reasons.isEmpty())) {
            fail(why);
        } else {
            passedOver.add(trying);
            reasons.add(String.valueOf(why.getMessage()));
            tryNext();
        }
    }

    private String reasons() {
        return reasons.isEmpty() ? "" : " " + String.join(" ", reasons);
    }

    public TransportEndpoint endpoint() {
        return requireNonNull(endpoint);
    }

    public void onEndpointClosed(RdmaException cause) {
        boolean answered = endpoint().wasAnswered();
        boolean needsAnotherPort = endpoint().localPortWasTaken();
        endpoint = null;
        cancel(patience);
        if (answered || stopped != null) {
            fail(stopped != null ? stopped : cause);
        } else if (needsAnotherPort && redials++ < MAX_REDIALS) {
            redial.run();
        } else {
            fallBack(cause);
        }
    }

    /** Returns whether it gets a connection that may move to a device after its handshake. */
    public boolean usesFrontDoor() {
        return Addresses.isAutomatic(address) && options.depths().packets() > 0;
    }

    /** Returns this host's devices, once it has an endpoint at a front door. */
    public Sysfs.Hardware hardware() {
        return hardware;
    }

    /** Returns whether it has neither ended nor been told to. */
    public boolean isTrying() {
        return !ended && stopped == null && endpoint != null;
    }

    public Duration timeLeft() {
        return Duration.ofNanos(deadlineNanos - pollerContext.poller().nanoTime());
    }

    /** For a connect that is part of another, whose deadline goes on. */
    public void liftDeadline() {
        cancel(deadline);
    }

    /** Notes why a better transport is not used. */
    public void addReason(String reason) {
        reasons.add(reason);
    }

    /** That endpoint is its user's from here on. If it is not the one that was tried, that is closed. */
    public void succeed(TransportEndpoint chosen) {
        end();
        if (chosen != endpoint()) {
            endpoint().context().close("has moved to a device");
        }
        chosen.context().setPeer(address);
        Transport transport = chosen.context().transport();
        passedOver.removeAll(List.of(transport, Transport.FABRIC, Transport.TCP));
        if (Addresses.isAutomatic(address)
                && transport != Transport.SHM
                && (transport == Transport.TCP || !passedOver.isEmpty())) {
            chosen.counters().fallbacks++;
            if (NativeLibrary.isAvailable()) { // Else one line has said it for all.
                pollerContext.fallbacks().log(LOG::info, address + " fell back to " + transport + "." + reasons());
            }
        }
    }

    public void cancel() {
        stop(ChannelErrors.ended(address, "was cancelled"));
    }

    @Override
    public void onShutdown() {
        stop(ChannelErrors.ended(address, "ended with its Rdma"));
    }

    /** An endpoint fails by itself; without one, the step that was lost may have been the look-up's. */
    @Override
    public void onHeapExhausted() {
        if (endpoint == null) {
            stop(ChannelErrors.ended(address, "was given up, because this process ran out of heap"));
        }
    }

    private void stop(RdmaException why) {
        stopped = why;
        if (endpoint == null) {
            fail(why);
        } else if (!ended) {
            endpoint.context().abort(why);
        }
    }

    private void fail(RdmaException why) {
        if (!ended) {
            end();
            onFailed.accept(why);
        }
    }

    private void end() {
        ended = true;
        cancel(deadline);
        cancel(patience);
        pollerContext.poller().handlers().remove(id);
    }

    private static void cancel(@Nullable ScheduledTask timer) {
        if (timer != null) {
            timer.cancel();
        }
    }
}
