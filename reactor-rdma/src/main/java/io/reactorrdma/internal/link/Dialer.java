package io.reactorrdma.internal.link;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.endpoint.Address;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.error.ConnectFailedException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.poller.Handler;
import io.reactorrdma.internal.poller.Timers;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import reactor.util.Logger;
import reactor.util.Loggers;

/**
 * Gets a link to an address within the connect timeout. For {@code rdma://} it tries one transport after another, until
 * a listener answers: a rejection is an answer too. Poller only, but for the constructor.
 */
public final class Dialer implements Handler {
    private static final Logger LOG = Loggers.getLogger(Dialer.class);

    /** A host without a card does not refuse a verbs request: it never sees it. So verbs first gets little time. */
    private static final Duration VERBS_WAIT = Duration.ofSeconds(1);

    private static final int VERBS_SHARE = 4;

    private final Station station;
    private final Address address;
    private final Settings settings;
    private final Queues.Depths depths;
    private final LinkHandler handler;
    private final Consumer<RdmaException> onFailed;
    private final ArrayDeque<Address> untried = new ArrayDeque<>();
    private final List<String> reasons = new ArrayList<>();
    private long id;
    private Timers.@Nullable Timer deadline;
    private Timers.@Nullable Timer patience;
    private @Nullable Link link;
    private @Nullable RdmaException stopped;
    private boolean ended;

    private record Start(List<Address> addresses, List<String> reasons) {}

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
        if (Choices.areOpen(address)) {
            station.prepare(address, this::findChoices, this::begin, this::fail);
        } else {
            begin(new Start(List.of(address), List.of()));
        }
    }

    private Start findChoices() {
        Choices choices = new Choices(address, false);
        List<String> why = new ArrayList<>();
        List<Address> all = new ArrayList<>(choices.findOnShm(why));
        all.addAll(choices.onNetwork());
        return new Start(all, why);
    }

    private void begin(Start start) {
        untried.addAll(start.addresses);
        reasons.addAll(start.reasons);
        tryNext();
    }

    private void tryNext() {
        Address next = untried.poll();
        if (next == null) {
            fail(new ConnectFailedException("Cannot connect to " + address + " by any transport." + reasons()));
        } else if (!ended) {
            station.prepare(next, () -> Route.prepare(next, settings.kind(), false), this::dial, this::fallBack);
        }
    }

    private void dial(Route route) {
        if (ended) {
            return;
        }
        Link attempt = new Link(station, route, route.address(), settings, depths);
        link = attempt;
        attempt.setHandler(handler);
        attempt.dial();
        if (route.transport() == Transport.VERBS && !untried.isEmpty()) {
            Duration brief = Collections.min(
                    List.of(VERBS_WAIT, settings.connectTimeout().dividedBy(VERBS_SHARE)));
            patience = station.poller().timers().after(brief, () -> {
                if (attempt.isUsable() && !attempt.wasAnswered()) {
                    untried.add(route.address()); // with the rest of the time, should nothing else answer
                    attempt.abort(new ConnectFailedException(
                            route.address() + " did not answer within " + brief.toMillis() + " ms."));
                }
            });
        }
    }

    private void fallBack(RdmaException why) {
        if (ended || !Choices.areOpen(address)) {
            fail(why);
        } else {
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
        if (!reasons.isEmpty()) {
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
