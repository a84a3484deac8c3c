package io.reactorrdma.internal.bootstrap;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.endpoint.Address;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.error.ConnectFailedException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.loop.IoHandler;
import io.reactorrdma.internal.loop.ScheduledTask;
import io.reactorrdma.internal.transport.Addresses;
import io.reactorrdma.internal.transport.ChannelErrors;
import io.reactorrdma.internal.transport.queuepair.PollerContext;
import io.reactorrdma.internal.transport.queuepair.QueuePair;
import io.reactorrdma.internal.transport.queuepair.QueuePairListener;
import io.reactorrdma.internal.transport.queuepair.QueuePairOptions;
import io.reactorrdma.internal.transport.queuepair.ResolvedAddress;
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
 * Gets a queue pair to an address within the connect timeout. It tries each address of the host, and for {@code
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

    private final PollerContext pollerContext;
    private final Address address;
    private final Settings settings;
    private final QueuePairOptions options;
    private final AddressResolver resolver;
    private final QueuePairListener listener;
    private final Consumer<RdmaException> onFailed;
    private final ArrayDeque<Candidate> untried = new ArrayDeque<>();
    private final List<String> reasons = new ArrayList<>();
    private final Set<Transport> passedOver = EnumSet.noneOf(Transport.class);
    private long id;
    private @Nullable ScheduledTask deadline;
    private @Nullable ScheduledTask patience;
    private @Nullable QueuePair queuePair;
    private @Nullable RdmaException stopped;
    private Transport trying = Transport.SHM;
    private boolean ended;

    /** One way to the peer. On its last try it has all the time that is left. */
    private record Candidate(Address address, String host, boolean lastTry) {
        Candidate(Address address) {
            this(address, address.host(), false);
        }
    }

    private record Start(List<Candidate> candidates, List<String> reasons) {}

    /** The listener is each queue pair's, and must pass its end on to {@link #onQueuePairClosed}. */
    public Connector(
            PollerContext pollerContext,
            AddressResolver resolver,
            Address address,
            Settings settings,
            QueuePairOptions options,
            QueuePairListener listener,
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
        id = pollerContext.enlist(this);
        Duration timeout = settings.connectTimeout();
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
        Start start = new Start(new ArrayList<>(), new ArrayList<>());
        if (Addresses.isAutomatic(address)) {
            List<TransportSelector> all = hosts.stream()
                    .map(host -> new TransportSelector(address, host))
                    .toList();
            Stream.concat(
                            all.stream().flatMap(selector -> selector.findOnShm(start.reasons).stream()),
                            all.stream().flatMap(selector -> selector.onNetwork().stream()))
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
                    + (Addresses.isAutomatic(address) ? " by any transport." : " at any address.") + reasons()));
        } else if (!ended) {
            trying = Addresses.transportOf(next.address);
            resolver.prepare(
                    pollerContext.poller(),
                    next.address,
                    () -> ResolvedAddress.prepare(next.address, next.host, settings.type(), false),
                    route -> dial(next, route),
                    this::fallBack);
        }
    }

    private void dial(Candidate candidate, ResolvedAddress route) {
        if (ended) {
            return;
        }
        QueuePair attempt = new QueuePair(pollerContext, route, route.address(), options);
        queuePair = attempt;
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

    public QueuePair queuePair() {
        return requireNonNull(queuePair);
    }

    public void onQueuePairClosed(RdmaException cause) {
        boolean answered = queuePair().wasAnswered();
        queuePair = null;
        cancel(patience);
        if (answered || stopped != null) {
            fail(stopped != null ? stopped : cause);
        } else {
            fallBack(cause);
        }
    }

    /** The queue pair is its user's from here on. */
    public void succeed() {
        end();
        queuePair().context().setPeer(address);
        passedOver.removeAll(List.of(trying, Transport.FABRIC));
        if (trying != Transport.SHM && !passedOver.isEmpty()) {
            queuePair().counters().fallbacks++;
            LOG.info("{} fell back to {}.{}", address, trying, reasons());
        }
    }

    public void cancel() {
        stop(ChannelErrors.ended(address, "was cancelled"));
    }

    @Override
    public void onShutdown() {
        stop(ChannelErrors.ended(address, "ended with its Rdma"));
    }

    /** A queue pair fails by itself; without one, the step that was lost may have been the look-up's. */
    @Override
    public void onHeapExhausted() {
        if (queuePair == null) {
            stop(ChannelErrors.ended(address, "was given up, because this process ran out of heap"));
        }
    }

    private void stop(RdmaException why) {
        stopped = why;
        if (queuePair == null) {
            fail(why);
        } else if (!ended) {
            queuePair.context().abort(why);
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
