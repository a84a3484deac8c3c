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
import io.reactorrdma.internal.link.Datagrams;
import io.reactorrdma.internal.link.Link;
import io.reactorrdma.internal.link.LinkHandler;
import io.reactorrdma.internal.link.Piece;
import io.reactorrdma.internal.link.Station;
import io.reactorrdma.internal.poller.Latch;
import io.reactorrdma.internal.reactive.Errand;
import io.reactorrdma.internal.reactive.PollerScheduler;
import io.reactorrdma.memory.Slice;
import java.util.Optional;
import java.util.function.LongSupplier;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;

/** A {@link DatagramEndpoint} over a {@link Link}. */
public final class LinkedDatagrams implements DatagramEndpoint, Poster, LinkHandler {
    private final Datagrams datagrams;
    private final Link link;
    private final CompletionStream completions;
    private final Latch ended = new Latch();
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

        boolean isOf(LinkedDatagrams endpoint) {
            return endpoint == LinkedDatagrams.this;
        }

        @Override
        public long getAsLong() {
            handle = handle == 0 ? datagrams.senderOf(source, header) : handle;
            return handle;
        }
    }

    private LinkedDatagrams(Datagrams datagrams) {
        this.datagrams = datagrams;
        link = datagrams.link();
        completions = new CompletionStream(link.poller());
        link.setHandler(this);
    }

    public static Mono<DatagramEndpoint> bind(Station station, Address address) {
        return Errand.mono(
                station.poller(),
                (done, failed) ->
                        Datagrams.bind(station, address, bound -> done.accept(new LinkedDatagrams(bound)), failed));
    }

    @Override
    public Mono<Peer> peer(Address address) {
        requireNonNull(address, "address");
        return Errand.mono(
                link.poller(),
                (done, failed) -> datagrams.find(
                        address, handle -> done.accept(new Destination(handle, 0, new byte[0])), failed));
    }

    @Override
    public void onPeer(byte[] data) {
        datagrams.onPeer(data);
    }

    private Mono<Void> send(Peer peer, Request request) {
        if (!(requireNonNull(peer, "peer") instanceof Destination destination) || !destination.isOf(this)) {
            return Mono.error(
                    new InvalidArgumentException("This peer came from another endpoint. Find it with this one."));
        }
        return Posting.to(destination, this, request);
    }

    @Override
    public Mono<Void> send(Peer peer, Slice data) {
        return send(peer, Request.of(Verb.SEND, data));
    }

    @Override
    public Mono<Void> sendWithImmediate(Peer peer, Slice data, int immediate) {
        return send(peer, Request.of(Verb.SEND, data).withImmediate(immediate));
    }

    @Override
    public Mono<Completion> receive(Slice buffer) {
        // On verbs, anybody's datagram that did not fit would end the endpoint.
        if (buffer.length() < maxMessageSize()) {
            return Mono.error(new LimitException("A receive needs room for the longest datagram, " + maxMessageSize()
                    + " bytes, and this slice has " + buffer.length() + "."));
        }
        return Posting.receive(this, Request.of(Verb.RECEIVE, buffer));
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
    public boolean takesDatagrams() {
        return true;
    }

    @Override
    public Optional<Endpoint> endpointOf(long source) {
        return Optional.empty();
    }

    @Override
    public Optional<Peer> senderOf(Piece piece) {
        byte[] header = new byte[link.queues().limits().headerLength()];
        requireNonNull(piece.buffer()).bytes.get(0, header);
        return piece.source() == 0 ? Optional.empty() : Optional.of(new Destination(0, piece.source(), header));
    }

    @Override
    public Address address() {
        return link.peer();
    }

    @Override
    public int maxMessageSize() {
        return (int) link.queues().maxTransfer();
    }

    @Override
    public int queuePairNumber() {
        return link.queues().limits().number();
    }

    @Override
    public Flux<Completion> completions() {
        return completions.flux();
    }

    @Override
    public Scheduler scheduler() {
        return new PollerScheduler(link.poller());
    }

    @Override
    public void onClosed(RdmaException cause) {
        datagrams.onClosed();
        completions.end(link.wasClosedByUser() ? null : cause);
        ended.open(null);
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

    @Override
    public String toString() {
        return "DatagramEndpoint[" + address() + "]";
    }
}
