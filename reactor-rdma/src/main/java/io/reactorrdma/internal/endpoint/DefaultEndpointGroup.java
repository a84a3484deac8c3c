package io.reactorrdma.internal.endpoint;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.endpoint.Completion;
import io.reactorrdma.endpoint.Endpoint;
import io.reactorrdma.endpoint.EndpointGroup;
import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.error.InvalidArgumentException;
import io.reactorrdma.error.InvalidStateException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.bootstrap.PollerGroup;
import io.reactorrdma.internal.bootstrap.Settings;
import io.reactorrdma.internal.loop.IoHandler;
import io.reactorrdma.internal.loop.MonoPromise;
import io.reactorrdma.internal.loop.VoidPromise;
import io.reactorrdma.internal.memory.MemoryErrors;
import io.reactorrdma.internal.reactive.PollerScheduler;
import io.reactorrdma.internal.transport.EndpointListener;
import io.reactorrdma.internal.transport.queuepair.AbstractQueuePairGroup;
import io.reactorrdma.internal.transport.queuepair.PollerContext;
import io.reactorrdma.internal.transport.queuepair.QueueDepths;
import io.reactorrdma.internal.transport.queuepair.QueuePair;
import io.reactorrdma.memory.Slice;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;

/** An {@link EndpointGroup}. */
public final class DefaultEndpointGroup extends AbstractQueuePairGroup
        implements EndpointGroup, PostTarget, EndpointListener, IoHandler {
    private static final int DEPTH = 1024;

    private final boolean sharesCompletions;
    private final CompletionStream completions;

    /** Receives wait here until the first endpoint has shown which device they are for. */
    private final VoidPromise opened = new VoidPromise();

    private final AtomicInteger early = new AtomicInteger();
    private volatile @Nullable EndpointContext queue;
    private volatile boolean disposed;
    private long id;
    private boolean queueIsOpen;
    private @Nullable RdmaException failure;

    public DefaultEndpointGroup(PollerContext pollerContext, Set<Shared> shared) {
        super(pollerContext, new Settings().options(QueueDepths.bare(0, shared.contains(Shared.RECEIVES) ? DEPTH : 0)));
        sharesCompletions = shared.contains(Shared.COMPLETIONS);
        completions = new CompletionStream(pollerContext.poller());
        if (!pollerContext.poller().execute(this::enlist)) {
            throw MemoryErrors.disposed();
        }
    }

    /** Returns a group as ours, if it belongs to these pollers. */
    public static DefaultEndpointGroup of(EndpointGroup group, PollerGroup pollers) {
        if (!(group instanceof DefaultEndpointGroup ours) || !pollers.all().contains(ours.pollerContext())) {
            throw new InvalidArgumentException("This group belongs to another Rdma. Make it with the same one.");
        }
        return ours;
    }

    private void enlist() {
        if (pollerContext().poller().isStopping()) {
            onShutdown();
        } else {
            id = pollerContext().poller().handlers().add(this);
        }
    }

    /** Returns the stream that a member's entries go to, unless that is its own. */
    Optional<CompletionStream> sharedCompletions() {
        return sharesCompletions ? Optional.of(completions) : Optional.empty();
    }

    @Override
    protected void onQueue(QueuePair shared) {
        queue = EndpointContext.of(shared, pollerContext(), DEPTH);
        queueIsOpen = true;
        shared.setListener(this);
        opened.complete(null);
    }

    @Override
    public EndpointContext endpointContext() {
        return requireNonNull(queue);
    }

    @Override
    public void progress() {
        endpointContext().progress();
    }

    @Override
    public CompletionStream completionStream() {
        return completions;
    }

    @Override
    public Optional<Endpoint> endpointOf(long source) {
        return pollerContext().poller().handlers().find(source) instanceof QueuePair member
                        && member.listener() instanceof Endpoint endpoint
                ? Optional.of(endpoint)
                : Optional.empty();
    }

    @Override
    public boolean survives(long source, RdmaException why) {
        if (pollerContext().poller().handlers().find(source) instanceof QueuePair member) {
            member.context().abort(why);
        }
        return true;
    }

    @Override
    public Mono<Completion> receive(Slice buffer) {
        Mono<Completion> receive = EndpointOperation.receive(this, WorkRequestSpec.of(Verb.RECEIVE, buffer));
        return Mono.defer(() -> {
            if (!sharesReceives()) {
                throw new InvalidStateException("This group does not share receives. Post to its endpoints.");
            }
            if (queue != null) {
                return receive;
            }
            if (early.incrementAndGet() > DEPTH) {
                throw EndpointOperation.queueFull(early.decrementAndGet());
            }
            return MonoPromise.of(opened)
                    .doFinally(signal -> early.decrementAndGet())
                    .then(receive);
        });
    }

    @Override
    public Flux<Completion> completions() {
        return completions.flux();
    }

    @Override
    public Scheduler scheduler() {
        return new PollerScheduler(pollerContext().poller());
    }

    @Override
    public void dispose() {
        disposed = true;
        pollerContext().poller().execute(this::onShutdown);
    }

    @Override
    public boolean isDisposed() {
        return disposed;
    }

    @Override
    public void onShutdown() {
        disposed = true;
        pollerContext().poller().handlers().remove(id);
        close();
        opened.complete(new InvalidStateException("This endpoint group is disposed. Make a new one."));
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
        failure = endpointContext().context().wasClosedByUser() ? null : cause;
        onShutdown();
    }
}
