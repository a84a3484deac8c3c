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
import io.reactorrdma.internal.jni.Abilities;
import io.reactorrdma.internal.jni.DeviceEvents;
import io.reactorrdma.internal.jni.Rights;
import io.reactorrdma.internal.link.Acceptor;
import io.reactorrdma.internal.link.Group;
import io.reactorrdma.internal.link.Link;
import io.reactorrdma.internal.link.LinkHandler;
import io.reactorrdma.internal.link.Queues;
import io.reactorrdma.internal.link.Seats;
import io.reactorrdma.internal.link.Settings;
import io.reactorrdma.internal.link.Stations;
import io.reactorrdma.internal.poller.Latch;
import io.reactorrdma.internal.reactive.Call;
import io.reactorrdma.internal.reactive.Dialing;
import io.reactorrdma.internal.reactive.PollerScheduler;
import io.reactorrdma.internal.reactive.Served;
import io.reactorrdma.memory.Access;
import io.reactorrdma.memory.Slice;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;

/** An {@link Endpoint} over a {@link Link}. */
public final class LinkedEndpoint implements Endpoint, Served, Poster, LinkHandler {
    private final Link link;
    private final boolean dialled;
    private final int abilities;
    private final Optional<Endpoint> self = Optional.of(this);
    private final Optional<CompletionStream> shared;
    private final CompletionStream completions;
    private final Latch ended = new Latch();
    private volatile byte[] privateData;
    private volatile boolean disposed;
    private @Nullable Handshake handshake;

    private LinkedEndpoint(Link link, boolean dialled, byte[] privateData) {
        this.link = link;
        this.dialled = dialled;
        this.privateData = privateData;
        abilities = link.queues().abilities();
        shared = link.settings().group().flatMap(group -> ((LinkedGroup) group).sharedCompletions());
        completions = shared.orElseGet(() -> new CompletionStream(link.poller()));
        link.setHandler(this);
    }

    private static Queues.Depths depths(Settings settings) {
        return new Queues.Depths(settings.queueDepth(), 0, settings.queueDepth());
    }

    /** Emits an endpoint that knows its way to the address, and has not connected. */
    public static Mono<Endpoint> dial(Stations stations, Address address, Settings settings) {
        return Call.mono(subscriber ->
                new Dialing<Endpoint>(subscriber, stations.next(settings), address, settings, depths(settings)) {
                    @Override
                    public void onOpen() {
                        succeed(new LinkedEndpoint(link(), true, new byte[0]));
                    }
                });
    }

    /** Returns the endpoint of a request, which has until the connect timeout to be accepted. On its poller. */
    public static LinkedEndpoint adopt(Acceptor.Request request, Settings settings, Seats seats) {
        Link link = request.adopt(settings, depths(settings), seats, reason -> new byte[0]);
        return new LinkedEndpoint(link, false, request.privateData());
    }

    @Override
    public Mono<Void> connect(byte[] data) {
        return handshake(Handshake.Step.CONNECT, data);
    }

    @Override
    public Mono<Void> accept(byte[] data) {
        return handshake(Handshake.Step.ACCEPT, data);
    }

    @Override
    public Mono<Void> reject(byte[] data) {
        return handshake(Handshake.Step.REJECT, data);
    }

    private Mono<Void> handshake(Handshake.Step step, byte[] data) {
        byte[] copy = data.clone();
        return Call.mono(
                subscriber -> new Handshake(subscriber, link, dialled, step, copy, begun -> handshake = begun));
    }

    @Override
    public void onConnected(byte[] data) {
        link.onEstablished();
        if (dialled) {
            privateData = data;
        }
        requireNonNull(handshake).stop(null);
    }

    @Override
    public RdmaException onRejected(byte[] data) {
        return new ConnectFailedException(
                "Cannot connect to " + link.peer() + ": it rejected the request. Its private data may say why.", data);
    }

    @Override
    public void onClosed(RdmaException cause) {
        if (handshake != null) {
            handshake.onClosed(cause);
        }
        link.counters().aborted += link.wasConnected() && !link.wasClosedByUser() ? 1 : 0;
        completions.forget(link);
        if (shared.isEmpty()) {
            completions.end(link.wasClosedByUser() ? null : cause);
        }
        ended.open(null);
    }

    @Override
    public byte[] privateData() {
        return privateData.clone();
    }

    @Override
    public Link link() {
        return link;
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
        if (link.settings().group().filter(Group::sharesReceives).isPresent()) {
            return Mono.error(new InvalidStateException("This endpoint's receives are its group's. Post to that."));
        }
        return Posting.receive(this, Request.of(Verb.RECEIVE, 0, 0, buffers));
    }

    @Override
    public Batch batch() {
        return new RequestBatch(this, null, null);
    }

    @Override
    public int maxSegments() {
        return link.queues().limits().maxSegments();
    }

    @Override
    public int maxInlineBytes() {
        return link.queues().limits().maxInline();
    }

    @Override
    public Flux<DeviceEvent> deviceEvents() {
        return transport() == Transport.VERBS
                ? DeviceEvents.of(link.queues().domain().device())
                : Flux.error(new UnsupportedException(transport() + " has no device events. Only verbs has."));
    }

    @Override
    public Mono<Window> expose(Slice memory, Access... rights) {
        int bits = Rights.of(rights);
        requireNonNull(memory, "memory");
        return Call.mono(subscriber -> new BoundWindow(subscriber, link, memory, bits, !dialled));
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
        return Abilities.asCapabilities(abilities);
    }

    @Override
    public Transport transport() {
        return link.transport();
    }

    @Override
    public Address remoteAddress() {
        return link.peer();
    }

    @Override
    public Scheduler scheduler() {
        return new PollerScheduler(link.poller());
    }

    @Override
    public Mono<Void> onDispose() {
        return ended.asMono();
    }

    @Override
    public void dispose() {
        disposed = true;
        link.poller().execute(() -> link.close("was disposed"));
    }

    @Override
    public boolean isDisposed() {
        return disposed || !link.isUsable();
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
        return "Endpoint[" + link.peer() + "]";
    }
}
