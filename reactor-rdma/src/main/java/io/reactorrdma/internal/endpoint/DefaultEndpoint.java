package io.reactorrdma.internal.endpoint;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.endpoint.Address;
import io.reactorrdma.endpoint.Capabilities;
import io.reactorrdma.endpoint.Completion;
import io.reactorrdma.endpoint.DeviceEvent;
import io.reactorrdma.endpoint.Endpoint;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.endpoint.Window;
import io.reactorrdma.error.ConnectFailedException;
import io.reactorrdma.error.InvalidStateException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.error.UnsupportedException;
import io.reactorrdma.internal.bootstrap.ConnectionLimiter;
import io.reactorrdma.internal.bootstrap.ConnectionRequest;
import io.reactorrdma.internal.bootstrap.PollerGroup;
import io.reactorrdma.internal.bootstrap.Settings;
import io.reactorrdma.internal.jni.DeviceEvents;
import io.reactorrdma.internal.loop.MonoPromise;
import io.reactorrdma.internal.loop.VoidPromise;
import io.reactorrdma.internal.memory.AccessFlags;
import io.reactorrdma.internal.reactive.AcceptedChild;
import io.reactorrdma.internal.reactive.ConnectOperation;
import io.reactorrdma.internal.reactive.MonoOperation;
import io.reactorrdma.internal.reactive.PollerScheduler;
import io.reactorrdma.internal.transport.ChannelContext;
import io.reactorrdma.internal.transport.EndpointListener;
import io.reactorrdma.internal.transport.TransportEndpoint;
import io.reactorrdma.internal.transport.queuepair.PollerContext;
import io.reactorrdma.internal.transport.queuepair.QueuePair;
import io.reactorrdma.internal.transport.queuepair.QueuePairGroup;
import io.reactorrdma.memory.Access;
import io.reactorrdma.memory.Slice;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;

/** An {@link Endpoint} on any transport. */
public final class DefaultEndpoint implements Endpoint, AcceptedChild, PostTarget, EndpointListener {
    private final TransportEndpoint transport;
    private final ChannelContext context;
    private final EndpointContext endpoint;
    private final Settings settings;
    private final boolean dialled;

    private final Optional<Endpoint> self = Optional.of(this);
    private final Optional<CompletionStream> shared;
    private final CompletionStream completions;
    private final VoidPromise ended = new VoidPromise();
    private volatile byte[] privateData;
    private volatile boolean disposed;
    private @Nullable HandshakeOperation handshake;

    /** A connect or accept that waits until the receives up to a mark have had their memory registered. */
    private @Nullable Runnable held;

    private long heldBehind;

    private DefaultEndpoint(
            TransportEndpoint transport,
            PollerContext pollerContext,
            Settings settings,
            boolean dialled,
            byte[] privateData) {
        this.transport = transport;
        this.settings = settings;
        context = transport.context();
        endpoint = EndpointContext.of(transport, pollerContext, settings.queueDepth());
        this.dialled = dialled;
        this.privateData = privateData;

        shared = settings.group().flatMap(group -> ((DefaultEndpointGroup) group).sharedCompletions());
        completions = shared.orElseGet(() -> new CompletionStream(context.loop()));
        transport.setListener(this);
    }

    /** Emits an endpoint that knows its way to the address, and has not connected. */
    public static Mono<Endpoint> dial(PollerGroup pollers, Address address, Settings settings) {
        return MonoOperation.of(() -> {
            PollerContext pollerContext = pollers.next(settings);
            return new ConnectOperation<Endpoint>(
                    pollerContext, pollers.resolver(), address, settings, settings.endpointOptions()) {
                @Override
                public void onOpen() {
                    succeed(new DefaultEndpoint(endpoint(), pollerContext, settings, true, new byte[0]));
                }
            };
        });
    }

    /** Returns the endpoint of a request, which has until the connect timeout to be accepted. On its poller. */
    public static DefaultEndpoint adopt(ConnectionRequest request, Settings settings, ConnectionLimiter limiter) {
        TransportEndpoint transport = request.adopt(settings.endpointOptions(), limiter::take, reason -> new byte[0]);
        return new DefaultEndpoint(transport, request.pollerContext(), settings, false, request.privateData());
    }

    @Override
    public Mono<Void> connect(byte[] data) {
        return handshake(HandshakeOperation.Step.CONNECT, data);
    }

    @Override
    public Mono<Void> accept(byte[] data) {
        return handshake(HandshakeOperation.Step.ACCEPT, data);
    }

    @Override
    public Mono<Void> reject(byte[] data) {
        return handshake(HandshakeOperation.Step.REJECT, data);
    }

    private Mono<Void> handshake(HandshakeOperation.Step step, byte[] data) {
        byte[] copy = data.clone();
        return MonoOperation.of(() ->
                new HandshakeOperation(transport, settings.type(), dialled, step, copy, begun -> handshake = begun));
    }

    @Override
    public void onConnected(byte[] data) {
        transport.onEstablished();
        if (dialled) {
            privateData = data;
        }
        requireNonNull(handshake).stop(null);
    }

    @Override
    public RdmaException onRejected(byte[] data) {
        return new ConnectFailedException(
                "Cannot connect to " + context.peer() + ": it rejected the request. Its private data may say why.",
                data);
    }

    @Override
    public void onClosed(RdmaException cause) {
        if (handshake != null) {
            handshake.onClosed(cause);
        }
        endpoint.counters().aborted += context.wasConnected() && !context.wasClosedByUser() ? 1 : 0;
        completions.forget(context);
        if (shared.isEmpty()) {
            completions.end(context.wasClosedByUser() ? null : cause);
        }
        ended.complete(null);
    }

    @Override
    public byte[] privateData() {
        return privateData.clone();
    }

    @Override
    public EndpointContext endpointContext() {
        return endpoint;
    }

    @Override
    public void postReceivesThen(Runnable step) {
        held = step;
        heldBehind = endpoint.receives().mark();
        progress();
    }

    @Override
    public void progress() {
        endpoint.progress();
        Runnable step = held;
        // Receives that lack demand may get it only once this is connected.
        if (step != null
                && context.isUsable()
                && (endpoint.receives().hasPosted(heldBehind) || !completions.admits(endpoint, true))) {
            held = null;
            step.run();
        }
    }

    @Override
    public CompletionStream completionStream() {
        return completions;
    }

    @Override
    public Optional<Endpoint> endpointOf(long source) {
        return self;
    }

    @Override
    public Mono<Completion> receive(List<? extends Slice> buffers) {
        if (settings.group().filter(QueuePairGroup::sharesReceives).isPresent()) {
            return Mono.error(new InvalidStateException("This endpoint's receives are its group's. Post to that."));
        }
        return EndpointOperation.receive(this, WorkRequestSpec.of(Verb.RECEIVE, 0, 0, buffers));
    }

    @Override
    public Batch batch() {
        return new WorkRequestBatch(this, null, null);
    }

    @Override
    public int maxSegments() {
        return endpoint.queues().limits().maxSegments();
    }

    @Override
    public int maxInlineBytes() {
        return endpoint.queues().limits().maxInline();
    }

    @Override
    public Flux<DeviceEvent> deviceEvents() {
        return transport() == Transport.VERBS
                ? DeviceEvents.of(((QueuePair) transport).queues().domain().device())
                : Flux.error(new UnsupportedException(transport() + " has no device events. Only verbs has."));
    }

    @Override
    public Mono<Window> expose(Slice memory, Access... rights) {
        int bits = AccessFlags.of(rights);
        requireNonNull(memory, "memory");
        return MonoOperation.of(() -> new BindWindowOperation(endpoint, memory, bits, !dialled));
    }

    @Override
    public Flux<Completion> completions() {
        return shared.isEmpty()
                ? completions.flux()
                : Flux.error(
                        new InvalidStateException("This endpoint's completions are its group's. Subscribe to those."));
    }

    @Override
    public Capabilities capabilities() {
        return endpoint.verbs();
    }

    @Override
    public Transport transport() {
        return context.transport();
    }

    @Override
    public Address remoteAddress() {
        return context.peer();
    }

    @Override
    public Scheduler scheduler() {
        return new PollerScheduler(context.loop());
    }

    @Override
    public Mono<Void> onDispose() {
        return MonoPromise.of(ended);
    }

    @Override
    public void dispose() {
        disposed = true;
        context.execute(() -> context.close("was disposed"));
    }

    @Override
    public boolean isDisposed() {
        return disposed || !context.isUsable();
    }

    /** An endpoint has no graceful close of its own: that is up to its handler and its peer. */
    @Override
    public void windDown(Duration timeout) {}

    @Override
    public void onHandlerEnd(@Nullable Throwable error) {
        dispose();
    }

    @Override
    public boolean endedGracefully() {
        return false;
    }

    @Override
    public String toString() {
        return "Endpoint[" + context.peer() + "]";
    }
}
