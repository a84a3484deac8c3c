package io.reactorrdma.internal.link;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.endpoint.Address;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.error.ConnectFailedException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.poller.Handler;
import io.reactorrdma.internal.poller.Timers;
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
 * Gets a link to an address within the connect timeout. It tries each address of the host, and for {@code rdma://} one
 * transport after another, until a listener answers: a rejection is an answer too. Poller only, but for the
 * constructor.
 */
public final class Dialer implements Handler {
    private static final Logger LOG = Loggers.getLogger(Dialer.class);

    /** A host without a card does not refuse a verbs request: it never sees it. So verbs first gets little time. */
    private static final Duration VERBS_WAIT = Duration.ofSeconds(1);

    /** For an address of a host that has others. It outlasts one lost SYN. */
    private static final Duration HOST_WAIT = Duration.ofSeconds(2);

    private static final int SHARE = 4;

    private final Station station;
    private final Address address;
    private final Settings settings;
    private final Queues.Depths depths;
    private final LinkHandler handler;
    private final Consumer<RdmaException> onFailed;
    private final ArrayDeque<Candidate> untried = new ArrayDeque<>();
    private final List<String> reasons = new ArrayList<>();
    private final Set<Transport> passedOver = EnumSet.noneOf(Transport.class);
    private long id;
    private Timers.@Nullable Timer deadline;
    private Timers.@Nullable Timer patience;
    private @Nullable Link link;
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

    /** The handler is each link's, and must pass its end on to {@link #onLinkClosed}. */
    public Dialer(
            Station station,
            Address address,
            Settings settings,
            Queues.Depths depths,
            LinkHandler handler,
            Consumer<RdmaException> onFailed) {
        this.station = station;
        this.address = address;
        this.settings = settings;
        this.depths = depths;
        this.handler = handler;
        this.onFailed = onFailed;
    }

    public void start() {
        Choices.checkKind(address, settings.kind());
        id = station.enlist(this);
        Duration timeout = settings.connectTimeout();
        deadline =
                station.poller().timers().after(timeout, () -> stop(Failures.ofTimeout(address, timeout, reasons())));
        if (Route.isBuiltIn(address)) {
            begin(findCandidates(List.of()));
        } else {
            station.resolve(address, this::findCandidates, this::begin, this::fail);
        }
    }

    private Start findCandidates(List<InetAddress> found) {
        List<InetAddress> hosts =
                found.stream().map(Resolver::toDial).distinct().toList();
        Start start = new Start(new ArrayList<>(), new ArrayList<>());
        if (Choices.areOpen(address)) {
            List<Choices> all =
                    hosts.stream().map(host -> new Choices(address, host)).toList();
            Stream.concat(
                            all.stream().flatMap(choices -> choices.findOnShm(start.reasons).stream()),
                            all.stream().flatMap(choices -> choices.onNetwork().stream()))
                    .distinct()
                    .map(Candidate::new)
                    .forEach(start.candidates::add);
        } else if (hosts.size() > 1) {
            hosts.forEach(host -> start.candidates.add(
                    new Candidate(Route.addressOf(address.scheme(), host.getHostAddress(), address.port(), address))));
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
                    + (Choices.areOpen(address) ? " by any transport." : " at any address.") + reasons()));
        } else if (!ended) {
            trying = Route.transportOf(next.address);
            station.prepare(
                    next.address,
                    () -> Route.prepare(next.address, next.host, settings.kind(), false),
                    route -> dial(next, route),
                    this::fallBack);
        }
    }

    private void dial(Candidate candidate, Route route) {
        if (ended) {
            return;
        }
        Link attempt = new Link(station, route, route.address(), settings, depths);
        link = attempt;
        attempt.setHandler(handler);
        attempt.dial();
        if (route.transport() != Transport.SHM
                && !candidate.lastTry
                && untried.stream().anyMatch(other -> !other.lastTry)) {
            Duration brief = Collections.min(List.of(
                    route.transport() == Transport.VERBS ? VERBS_WAIT : HOST_WAIT,
                    settings.connectTimeout().dividedBy(SHARE)));
            patience = station.poller().timers().after(brief, () -> {
                if (attempt.isUsable() && !attempt.wasAnswered()) {
                    untried.add(new Candidate(candidate.address, candidate.host, true)); // should nothing else answer
                    attempt.abort(new ConnectFailedException(
                            route.address() + " did not answer within " + brief.toMillis() + " ms."));
                }
            });
        }
    }

    private void fallBack(RdmaException why) {
        if (ended || (!Choices.areOpen(address) && untried.isEmpty() && reasons.isEmpty())) {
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

    public Link link() {
        return requireNonNull(link);
    }

    public void onLinkClosed(RdmaException cause) {
        boolean answered = link().wasAnswered();
        link = null;
        cancel(patience);
        if (answered || stopped != null) {
            fail(stopped != null ? stopped : cause);
        } else {
            fallBack(cause);
        }
    }

    /** The link is its user's from here on. */
    public void succeed() {
        end();
        link().setPeer(address);
        passedOver.removeAll(List.of(trying, Transport.FABRIC));
        if (trying != Transport.SHM && !passedOver.isEmpty()) {
            link().counters().fallbacks++;
            LOG.info("{} fell back to {}.{}", address, link().transport(), reasons());
        }
    }

    public void cancel() {
        stop(Failures.ended(address, "was cancelled"));
    }

    @Override
    public void onShutdown() {
        stop(Failures.ended(address, "ended with its Rdma"));
    }

    /** A link fails by itself; without one, the step that was lost may have been the look-up's. */
    @Override
    public void onHeapExhausted() {
        if (link == null) {
            stop(Failures.ended(address, "was given up, because this process ran out of heap"));
        }
    }

    private void stop(RdmaException why) {
        stopped = why;
        if (link == null) {
            fail(why);
        } else if (!ended) {
            link.abort(why);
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
        station.poller().handlers().remove(id);
    }

    private static void cancel(Timers.@Nullable Timer timer) {
        if (timer != null) {
            timer.cancel();
        }
    }
}
