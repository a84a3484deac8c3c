package io.reactorrdma.connection;

import io.reactorrdma.endpoint.Address;
import io.reactorrdma.endpoint.Capabilities;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.error.AccessException;
import io.reactorrdma.error.LimitException;
import io.reactorrdma.error.RdmaTimeoutException;
import io.reactorrdma.error.RequestFailedException;
import io.reactorrdma.internal.annotation.CheckReturnValue;
import io.reactorrdma.memory.Access;
import io.reactorrdma.memory.Slice;
import java.nio.ByteBuffer;
import java.security.cert.X509Certificate;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.function.Function;
import org.reactivestreams.Publisher;
import reactor.core.Disposable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;

/**
 * Messages and one-sided access between two peers, alike on every transport. A connection never reconnects.
 *
 * <pre>{@code
 * Mono<Message> reply = connection.request(Message.of("key"));
 * Mono<Void> echo = connection.send(connection.receive());
 * Mono<ByteBuffer> bytes = connection.remoteRegion("table").flatMap(table -> table.read(0, 64));
 * }</pre>
 *
 * <p>Nothing happens before subscription, and each subscription is one operation, from any thread. Messages arrive in
 * the order of subscription, and never before the bytes of an earlier write. Signals come on the poller, which must not
 * be blocked: move slow work off it with {@code publishOn}.
 */
public interface Connection extends Disposable {
    /**
     * Sends a message, waiting while the peer's window is full. Completion proves that the transport has taken it and
     * that its slice, if any, is free again; only {@link #close()} proves that the peer holds it. A message cancelled
     * while it waits never arrives; otherwise it arrives whole at most once. One over the agreed limit fails at once
     * with {@link LimitException}.
     */
    @CheckReturnValue
    Mono<Void> send(Message message);

    /**
     * Sends each message in turn, requesting more as the peer's window allows. Ends as the publisher did, once the
     * transport has taken all that it emitted. Cancelling cancels the publisher and the messages that still wait. Other
     * sends may come between the messages.
     */
    @CheckReturnValue
    Mono<Void> send(Publisher<Message> messages);

    /**
     * Like {@link #send(Publisher)}, but sends what {@code encoder} writes for each value, with no object for each
     * message. The encoder is called once for a value, on the thread that emits it, so the value is free again when
     * {@code onNext} returns. If it throws, nothing of that message is sent, and the stream fails after the messages
     * before it.
     *
     * <p>What cannot go at once waits on the heap. That is about 512 KiB at most while messages keep their length. If
     * they suddenly grow, it can be all of one request, which is for up to 256.
     *
     * <pre>{@code connection.send(ticks, (tick, out) -> out.putLong(tick.time()).putDouble(tick.price())); }</pre>
     */
    @CheckReturnValue
    <T> Mono<Void> send(Publisher<T> values, BiConsumer<? super T, ? super MessageOutput> encoder);

    /**
     * Queues a message and returns true, unless about a window's worth already waits or the connection is ending. It
     * never waits, so one slow peer delays no other. A queued message is sent unless the connection is aborted.
     *
     * @throws LimitException if the message is over the agreed limit
     */
    boolean trySend(Message message);

    /** Returns the bytes of the messages that wait for the transport to take them. */
    long pendingBytes();

    /**
     * Emits the peer's messages that have no tag, which own their bytes. A subscriber that stops requesting stops the
     * sender.
     *
     * <p>There is one subscriber at a time. Cancelling frees the place before it returns, and what was not emitted
     * waits for the next. Completes only after the peer has ended its stream gracefully. If the stream is cut, emits
     * what it holds as demand comes, and then fails.
     */
    @CheckReturnValue
    Flux<Message> receive();

    /**
     * Like {@link #receive()}, but emits what {@code decoder} makes of each message. It is lent a read-only slice,
     * which is invalid after the call. A decoder that throws consumes that message and fails only its subscriber.
     */
    @CheckReturnValue
    <T> Flux<T> receive(Function<? super Slice, ? extends T> decoder);

    /**
     * Emits the oldest message whose tag equals {@code tag} in every bit that is not set in {@code ignore}, waiting for
     * one. Of the receives that match a message, the oldest gets it; a cancelled one gets none.
     *
     * <p>Messages that no receive matches count against the window. If they fill it, so that no other can come, this
     * fails with {@link LimitException}. Completes empty once the peer has ended its stream, and fails if that is cut.
     */
    @CheckReturnValue
    Mono<Message> receive(long tag, long ignore);

    /** Emits what {@link #receive(long, long)} would get, without taking it; empty if none has begun to arrive. */
    @CheckReturnValue
    Mono<Envelope> peek(long tag, long ignore);

    /** Drops the message that {@link #peek} would find, and emits whether there was one. */
    @CheckReturnValue
    Mono<Boolean> discard(long tag, long ignore);

    /**
     * Sends a request to the peer's {@link #respond}, and emits its reply; or nothing, if the handler emitted
     * nothing. Any number may be in flight, and they are performed and answered in any order. A request waits while
     * the peer has as many in hand as it allows, or has no responder yet. Its slice, if any, is in use until this
     * ends.
     *
     * <p>Cancelling, as {@code timeout} does, cancels the handler, and a late reply is dropped. If the handler
     * fails, this fails with {@link RequestFailedException}. Any failure's {@code outcome()} tells whether the
     * handler may have run.
     */
    @CheckReturnValue
    Mono<Message> request(Message message);

    /** Like {@link #respond(Function, int)}, with up to 256 requests in hand. */
    @CheckReturnValue
    Mono<Void> respond(Function<? super Message, ? extends Mono<Message>> handler);

    /**
     * Answers the peer's requests, with up to {@code concurrency} in hand: from 1 to 65,536. The handler is called on
     * the poller, and its {@code Mono} may signal on any thread. If it fails, so does that one request. The caller then
     * learns only the reason of a {@link RequestFailedException} that you made; any other error is logged here. A
     * cancelled request's place is free at once, even if its work goes on. A reply's slice is in use until it is
     * {@linkplain Slice#idle() idle}.
     *
     * <p>Completes when the connection is closing and all requests have been answered, and fails if it is cut. There is
     * one subscriber at a time. Cancelling fails the requests whose handlers still run, and leaves later ones for the
     * next.
     *
     * <pre>{@code
     * RdmaServer.create(rdma).handle(c -> c.respond(request -> lookUp(request.asString())));
     * }</pre>
     */
    @CheckReturnValue
    Mono<Void> respond(Function<? super Message, ? extends Mono<Message>> handler, int concurrency);

    /**
     * Emits the immediate of each of the peer's writes with immediate, after its bytes. None is lost. It has one
     * subscriber at a time, and ends, as {@link #receive()} does.
     */
    @CheckReturnValue
    Flux<Integer> notifications();

    /**
     * Lets the peer reach {@code memory} under a name of at most 255 bytes in UTF-8, until the grant is revoked, its
     * region is closed or the connection ends. A cancelled subscription revokes its grant.
     */
    @CheckReturnValue
    Mono<Grant> expose(String name, Slice memory, Access... rights);

    /** Like {@link #expose(String, Slice, Access...)} with no name: send the peer the grant's descriptor. */
    @CheckReturnValue
    Mono<Grant> expose(Slice memory, Access... rights);

    /** Emits the region that the peer exposes under this name, waiting until it does. */
    @CheckReturnValue
    Mono<RemoteRegion> remoteRegion(String name);

    /** Opens a grant by its descriptor, with no round trip. Fails with {@link AccessException} if it was revoked. */
    @CheckReturnValue
    Mono<RemoteRegion> remoteRegion(byte[] descriptor);

    /** Returns an empty batch of reads and writes, on any of this connection's remote regions. */
    @CheckReturnValue
    Batch batch();

    Capabilities capabilities();

    Transport transport();

    /** Returns the peer's address; for a client on shm, its process, as in {@code shm://pid-4711}. */
    Address remoteAddress();

    /** Returns the certificates that the peer has proved by TLS, its own first; or none. */
    List<X509Certificate> peerCertificates();

    /** Returns, on both ends, the metadata that the client connected with. */
    Map<String, String> metadata();

    /** Returns the longest message, in bytes: the lower of the two ends' settings. */
    int maxMessageSize();

    /** Returns a scheduler that runs tasks on this connection's poller. They must not block. */
    Scheduler scheduler();

    /**
     * Ends our stream of messages after the sends already subscribed; later ones fail. The peer can still send, and
     * requests and one-sided operations go on. Completes when the transport has taken the end. Cancelling does not
     * stop it.
     */
    @CheckReturnValue
    Mono<Void> shutdownOutput();

    /**
     * Refuses our new operations, lets the peer reply to what it has got and both ends finish what was subscribed,
     * revokes all grants and disconnects. Completion proves that the peer holds all that we sent. If the peer is still
     * at work near the close timeout, {@link #receive()} fails after the last reply. After the timeout it aborts, and
     * fails with {@link RdmaTimeoutException}. Cancelling does not stop it.
     */
    @CheckReturnValue
    Mono<Void> close();

    /** Aborts. Operations that have not ended fail, on both ends, and messages under way may be lost. */
    @Override
    void dispose();

    /** Completes when the connection has ended, in whatever way, and the device is done with its memory. */
    @CheckReturnValue
    Mono<Void> onDispose();

    /** Like {@link #onDispose()}, and emits why it ended and which end did it. It never fails. */
    @CheckReturnValue
    Mono<CloseReason> onClose();

    /**
     * Reads and writes that go together, each as {@link RemoteRegion}'s does. Immutable: each method returns a
     * longer batch.
     */
    interface Batch {
        @CheckReturnValue
        Batch read(RemoteRegion region, long offset, Slice target);

        @CheckReturnValue
        Batch read(RemoteRegion region, long offset, ByteBuffer target);

        @CheckReturnValue
        Batch write(RemoteRegion region, long offset, Slice data);

        @CheckReturnValue
        Batch write(RemoteRegion region, long offset, ByteBuffer data);

        /** Runs them in order, as {@link RemoteRegion.Batch#execute()} does. Many short ones share a packet. */
        @CheckReturnValue
        Mono<Void> execute();
    }
}
