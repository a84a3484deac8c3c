package io.reactorrdma.internal.endpoint;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.endpoint.Address;
import io.reactorrdma.endpoint.Completion;
import io.reactorrdma.endpoint.DatagramEndpoint;
import io.reactorrdma.endpoint.Endpoint;
import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.error.InvalidArgumentException;
import io.reactorrdma.error.LimitException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.error.UnsupportedException;
import io.reactorrdma.internal.bootstrap.AddressResolver;
import io.reactorrdma.internal.bootstrap.Settings;
import io.reactorrdma.internal.loop.MonoPromise;
import io.reactorrdma.internal.loop.VoidPromise;
import io.reactorrdma.internal.reactive.MonoPollerTask;
import io.reactorrdma.internal.reactive.PollerScheduler;
import io.reactorrdma.internal.transport.ChannelContext;
import io.reactorrdma.internal.transport.EndpointListener;
import io.reactorrdma.internal.transport.WorkRequest;
import io.reactorrdma.internal.transport.queuepair.PollerContext;
import io.reactorrdma.internal.transport.queuepair.PostedWork;
import io.reactorrdma.internal.transport.queuepair.QueuePair;
import io.reactorrdma.internal.transport.queuepair.QueuePairType;
import io.reactorrdma.internal.transport.queuepair.ResolvedAddress;
import io.reactorrdma.memory.Slice;
import java.util.List;
import java.util.Optional;
import java.util.function.LongSupplier;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;

/** A {@link DatagramEndpoint} on a queue pair. */
public final class DefaultDatagramEndpoint implements DatagramEndpoint, PostTarget, EndpointListener {
    private final DatagramPeerFinder peers;
    private final ChannelContext context;
    private final EndpointContext endpoint;
    private final CompletionStream completions;
    private final VoidPromise ended = new VoidPromise();
    private volatile boolean disposed;

    /** The way back to a sender is found only if somebody takes it. */
    private final class Destination implements Peer, LongSupplier {
        private final long source;
        private final byte[] header;
        private long handle;

        Destination(long handle, long source, byte[] header) {
            this.handle = handle;
            this.source = source;
            this.header = header;
        }

        boolean isOf(DefaultDatagramEndpoint finder) {
            return finder == DefaultDatagramEndpoint.this;
        }

        @Override
        public long getAsLong() {
            handle = handle == 0 ? peers.senderOf(source, header) : handle;
            return handle;
        }
    }

    private DefaultDatagramEndpoint(PollerContext pollerContext, AddressResolver resolver, ResolvedAddress route) {
        Settings defaults = new Settings();
        QueuePair queuePair = new QueuePair(pollerContext, route, route.address(), defaults.endpointOptions());
        queuePair.create("");
        context = queuePair.context();
        context.setPeer(route.onPort(queuePair.queues().limits().port()).address());
        endpoint = EndpointContext.of(queuePair, pollerContext, defaults.queueDepth());
        peers = new DatagramPeerFinder(context, resolver, queuePair.queues().endpoint(), defaults.connectTimeout());
        completions = new CompletionStream(context.loop());
        queuePair.setListener(this);
    }

    public static Mono<DatagramEndpoint> bind(PollerContext pollerContext, AddressResolver resolver, Address address) {
        return MonoPollerTask.of(pollerContext.poller(), (done, failed) -> {
            if (!List.of("verbs", "fabric").contains(address.scheme())) {
                throw new UnsupportedException(
                        "Datagrams need a verbs:// or a fabric:// address, not " + address + ".");
            }
            resolver.resolve(
                    pollerContext.poller(),
                    address,
                    hosts -> ResolvedAddress.prepare(
                            address, hosts.get(0).getHostAddress(), QueuePairType.DATAGRAMS, true),
                    route -> done.accept(new DefaultDatagramEndpoint(pollerContext, resolver, route)),
                    failed);
        });
    }

    @Override
    public Mono<Peer> peer(Address address) {
        requireNonNull(address, "address");
        return MonoPollerTask.of(
                context.loop(),
                (done, failed) ->
                        peers.find(address, handle -> done.accept(new Destination(handle, 0, new byte[0])), failed));
    }

    @Override
    public void onPeer(byte[] data) {
        peers.onPeer(data);
    }

    private Mono<Void> send(Peer peer, WorkRequestSpec request) {
        if (!(requireNonNull(peer, "peer") instanceof Destination destination) || !destination.isOf(this)) {
            return Mono.error(
                    new InvalidArgumentException("This peer came from another endpoint. Find it with this one."));
        }
        return EndpointOperation.to(destination, this, request);
    }

    @Override
    public Mono<Void> send(Peer peer, Slice data) {
        return send(peer, WorkRequestSpec.of(Verb.SEND, data));
    }

    @Override
    public Mono<Void> sendWithImmediate(Peer peer, Slice data, int immediate) {
        return send(peer, WorkRequestSpec.of(Verb.SEND, data).withImmediate(immediate));
    }

    @Override
    public Mono<Completion> receive(Slice buffer) {
        // On verbs, anybody's datagram that did not fit would end the endpoint.
        if (buffer.length() < maxMessageSize()) {
            return Mono.error(new LimitException("A receive needs room for the longest datagram, " + maxMessageSize()
                    + " bytes, and this slice has " + buffer.length() + "."));
        }
        return EndpointOperation.receive(this, WorkRequestSpec.of(Verb.RECEIVE, buffer));
    }

    @Override
    public EndpointContext endpointContext() {
        return endpoint;
    }

    @Override
    public void progress() {
        endpoint.progress();
    }

    @Override
    public CompletionStream completionStream() {
        return completions;
    }

    @Override
    public boolean takesDatagrams() {
        return true;
    }

    @Override
    public Optional<Endpoint> endpointOf(long source) {
        return Optional.empty();
    }

    @Override
    public Optional<Peer> senderOf(WorkRequest receive) {
        byte[] header = new byte[endpoint.queues().limits().headerLength()];
        requireNonNull(((PostedWork) receive).buffer()).bytes.get(0, header);
        return receive.source() == 0 ? Optional.empty() : Optional.of(new Destination(0, receive.source(), header));
    }

    @Override
    public Address address() {
        return context.peer();
    }

    @Override
    public int maxMessageSize() {
        return (int) endpoint.queues().limits().maxTransfer();
    }

    @Override
    public int queuePairNumber() {
        return endpoint.queues().limits().number();
    }

    @Override
    public Flux<Completion> completions() {
        return completions.flux();
    }

    @Override
    public Scheduler scheduler() {
        return new PollerScheduler(context.loop());
    }

    @Override
    public void onClosed(RdmaException cause) {
        peers.onClosed();
        completions.end(context.wasClosedByUser() ? null : cause);
        ended.complete(null);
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

    @Override
    public String toString() {
        return "DatagramEndpoint[" + address() + "]";
    }
}
