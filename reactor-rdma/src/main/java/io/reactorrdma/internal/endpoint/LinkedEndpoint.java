package io.reactorrdma.internal.endpoint;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.endpoint.Address;
import io.reactorrdma.endpoint.Capabilities;
import io.reactorrdma.endpoint.Completion;
import io.reactorrdma.endpoint.Endpoint;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.endpoint.Window;
import io.reactorrdma.error.ConnectFailedException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.jni.Abilities;
import io.reactorrdma.internal.jni.Rights;
import io.reactorrdma.internal.link.Acceptor;
import io.reactorrdma.internal.link.Link;
import io.reactorrdma.internal.link.LinkHandler;
import io.reactorrdma.internal.link.Queues;
import io.reactorrdma.internal.link.Settings;
import io.reactorrdma.internal.link.Stations;
import io.reactorrdma.internal.poller.Latch;
import io.reactorrdma.internal.reactive.Call;
import io.reactorrdma.internal.reactive.Dialing;
import io.reactorrdma.internal.reactive.PollerScheduler;
import io.reactorrdma.internal.reactive.Served;
import io.reactorrdma.memory.Access;
import io.reactorrdma.memory.Flush;
import io.reactorrdma.memory.Slice;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;

/** An {@link Endpoint} over a {@link Link}. */
public final class LinkedEndpoint implements Endpoint, Served, LinkHandler {
    private final Link link;
    private final boolean dialled;
    private final int abilities;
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
        completions = new CompletionStream(link);
        link.setHandler(this);
    }

    private static Queues.Depths depths(Settings settings) {
        return new Queues.Depths(settings.queueDepth(), 0, settings.queueDepth());
    }

    /** Emits an endpoint that knows its way to the address, and has not connected. */
    public static Mono<Endpoint> dial(Stations stations, Address address, Settings settings) {
        return Call.mono(subscriber ->
                new Dialing<Endpoint>(subscriber, stations.next(), address, settings, depths(settings)) {
                    @Override
                    public void onOpen() {
                        succeed(new LinkedEndpoint(link(), true, new byte[0]));
                    }
                });
    }

    /** Returns the endpoint of a request, which has until the connect timeout to be accepted. On its poller. */
    public static LinkedEndpoint adopt(Acceptor.Request request, Settings settings) {
        return new LinkedEndpoint(request.adopt(settings, depths(settings)), false, request.privateData());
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
        link.cancelDeadline();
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
        completions.end(link.wasClosedByUser() ? null : cause);
        ended.open(null);
    }

    @Override
    public byte[] privateData() {
        return privateData.clone();
    }

    private <T> Mono<T> post(Posting.Work work) {
        return Call.mono(subscriber -> new Posting<>(subscriber, link, completions, work));
    }

    private <T> Mono<T> transfer(Verb verb, Slice slice, long address, long key, int immediate) {
        return post(new Posting.Work(verb, requireNonNull(slice, "slice"), address, key, immediate, 0));
    }

    @Override
    public Mono<Completion> receive(Slice buffer) {
        return transfer(Verb.RECEIVE, buffer, 0, 0, 0);
    }

    @Override
    public Mono<Void> send(Slice data) {
        return transfer(Verb.SEND, data, 0, 0, 0);
    }

    @Override
    public Mono<Void> write(long address, long key, Slice data) {
        return transfer(Verb.WRITE, data, address, key, 0);
    }

    @Override
    public Mono<Void> writeWithImmediate(long address, long key, Slice data, int immediate) {
        return transfer(Verb.WRITE_WITH_IMMEDIATE, data, address, key, immediate);
    }

    @Override
    public Mono<Void> read(long address, long key, Slice target) {
        return transfer(Verb.READ, target, address, key, 0);
    }

    @Override
    public Mono<Long> fetchAndAdd(long address, long key, long delta) {
        return post(new Posting.Work(Verb.FETCH_AND_ADD, null, address, key, delta, 0));
    }

    @Override
    public Mono<Long> compareAndSwap(long address, long key, long expected, long update) {
        return post(new Posting.Work(Verb.COMPARE_AND_SWAP, null, address, key, update, expected));
    }

    @Override
    public Mono<Void> atomicWrite(long address, long key, long value) {
        return post(new Posting.Work(Verb.ATOMIC_WRITE, null, address, key, value, 0));
    }

    @Override
    public Mono<Void> flush(long address, long key, long length, Flush flush) {
        long persistent = requireNonNull(flush, "flush") == Flush.DURABLE ? 1 : 0;
        return post(new Posting.Work(Verb.FLUSH, null, address, key, length, persistent));
    }

    @Override
    public Mono<Window> expose(Slice memory, Access... rights) {
        int bits = Rights.of(rights);
        requireNonNull(memory, "memory");
        return Call.mono(subscriber -> new BoundWindow(subscriber, link, memory, bits));
    }

    @Override
    public Flux<Completion> completions() {
        return completions.flux();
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
    public void windDown() {}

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
