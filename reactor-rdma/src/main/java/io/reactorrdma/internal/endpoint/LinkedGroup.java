package io.reactorrdma.internal.endpoint;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.endpoint.Completion;
import io.reactorrdma.endpoint.Endpoint;
import io.reactorrdma.endpoint.EndpointGroup;
import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.error.InvalidArgumentException;
import io.reactorrdma.error.InvalidStateException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.link.Group;
import io.reactorrdma.internal.link.Link;
import io.reactorrdma.internal.link.LinkHandler;
import io.reactorrdma.internal.link.Station;
import io.reactorrdma.internal.link.Stations;
import io.reactorrdma.internal.memory.Memories;
import io.reactorrdma.internal.poller.Handler;
import io.reactorrdma.internal.poller.Latch;
import io.reactorrdma.internal.reactive.PollerScheduler;
import io.reactorrdma.memory.Slice;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;

/** An {@link EndpointGroup}. */
public final class LinkedGroup extends Group implements EndpointGroup, Poster, LinkHandler, Handler {
    private static final int DEPTH = 1024;

    private final boolean sharesCompletions;
    private final CompletionStream completions;

    /** Receives wait here until the first endpoint has shown which device they are for. */
    private final Latch opened = new Latch();

    private final AtomicInteger early = new AtomicInteger();
    private volatile @Nullable Link queue;
    private volatile boolean disposed;
    private long id;
    private boolean queueIsOpen;
    private @Nullable RdmaException failure;

    public LinkedGroup(Station station, Set<Shared> shared) {
        super(station, shared.contains(Shared.RECEIVES) ? DEPTH : 0);
        sharesCompletions = shared.contains(Shared.COMPLETIONS);
        completions = new CompletionStream(station.poller());
        if (!station.poller().execute(this::enlist)) {
            throw Memories.disposed();
        }
    }

    /** Returns a group as ours, if it belongs to these stations. */
    public static LinkedGroup of(EndpointGroup group, Stations stations) {
        if (!(group instanceof LinkedGroup ours) || !stations.all().contains(ours.station())) {
            throw new InvalidArgumentException("This group belongs to another Rdma. Make it with the same one.");
        }
        return ours;
    }

    private void enlist() {
        if (station().poller().isStopping()) {
            onShutdown();
        } else {
            id = station().poller().handlers().add(this);
        }
    }

    /** Returns the stream that a member's entries go to, unless that is its own. */
    Optional<CompletionStream> sharedCompletions() {
        return sharesCompletions ? Optional.of(completions) : Optional.empty();
    }

    @Override
    protected void onQueue(Link link) {
        queue = link;
        queueIsOpen = true;
        link.setHandler(this);
        opened.open(null);
    }

    @Override
    public Link link() {
        return requireNonNull(queue);
    }

    @Override
    public CompletionStream completionStream() {
        return completions;
    }

    @Override
    public Optional<Endpoint> endpointOf(long source) {
        return station().poller().handlers().find(source) instanceof Link member
                        && member.handler() instanceof Endpoint endpoint
                ? Optional.of(endpoint)
                : Optional.empty();
    }

    @Override
    public boolean survives(long source, RdmaException why) {
        if (station().poller().handlers().find(source) instanceof Link member) {
            member.abort(why);
        }
        return true;
    }

    @Override
    public Mono<Completion> receive(Slice buffer) {
        Mono<Completion> receive = Posting.receive(this, Request.of(Verb.RECEIVE, buffer));
        return Mono.defer(() -> {
            if (!sharesReceives()) {
                throw new InvalidStateException("This group does not share receives. Post to its endpoints.");
            }
            if (queue != null) {
                return receive;
            }
            if (early.incrementAndGet() > DEPTH) {
                throw Posting.queueFull(early.decrementAndGet());
            }
            return opened.asMono().doFinally(signal -> early.decrementAndGet()).then(receive);
        });
    }

    @Override
    public Flux<Completion> completions() {
        return completions.flux();
    }

    @Override
    public Scheduler scheduler() {
        return new PollerScheduler(station().poller());
    }

    @Override
    public void dispose() {
        disposed = true;
        station().poller().execute(this::onShutdown);
    }

    @Override
    public boolean isDisposed() {
        return disposed;
    }

    @Override
    public void onShutdown() {
        disposed = true;
        station().poller().handlers().remove(id);
        close();
        opened.open(new InvalidStateException("This endpoint group is disposed. Make a new one."));
        onLeft();
    }

    /** The stream ends behind the entries of the operations that the end has failed. */
    @Override
    protected void onLeft() {
        if (isDeserted() && !queueIsOpen) {
            completions.end(failure);
        }
    }

    @Override
    public void onClosed(RdmaException cause) {
        queueIsOpen = false;
        failure = link().wasClosedByUser() ? null : cause;
        onShutdown();
    }
}
