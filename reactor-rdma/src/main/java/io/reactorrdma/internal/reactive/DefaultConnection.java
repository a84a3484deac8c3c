package io.reactorrdma.internal.reactive;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.connection.CloseReason;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Envelope;
import io.reactorrdma.connection.Grant;
import io.reactorrdma.connection.Message;
import io.reactorrdma.connection.MessageOutput;
import io.reactorrdma.connection.RemoteRegion;
import io.reactorrdma.endpoint.Address;
import io.reactorrdma.endpoint.Capabilities;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.internal.bootstrap.Settings;
import io.reactorrdma.internal.loop.MonoPromise;
import io.reactorrdma.internal.memory.AccessFlags;
import io.reactorrdma.internal.memory.BorrowedSlice;
import io.reactorrdma.internal.protocol.ConnectionParts;
import io.reactorrdma.internal.protocol.codec.CallFrames;
import io.reactorrdma.internal.protocol.message.ByteStreamWriter;
import io.reactorrdma.internal.protocol.message.InboundMessage;
import io.reactorrdma.internal.protocol.message.OutboundMessageQueue;
import io.reactorrdma.internal.protocol.message.SendOperation;
import io.reactorrdma.internal.protocol.message.TagMatcher;
import io.reactorrdma.internal.protocol.rma.LocalGrant;
import io.reactorrdma.internal.protocol.rma.RemoteGrant;
import io.reactorrdma.internal.transport.Channel;
import io.reactorrdma.internal.transport.ChannelContext;
import io.reactorrdma.internal.transport.MessageChannel;
import io.reactorrdma.internal.transport.UserOperation;
import io.reactorrdma.memory.Access;
import io.reactorrdma.memory.Slice;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Publisher;
import reactor.core.CoreSubscriber;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;
import reactor.util.context.Context;

/** The public face of a connection, for any thread. */
public final class DefaultConnection implements Connection, AcceptedChild {
    private static final int DEFAULT_CONCURRENCY = 256;

    private final ChannelContext context;
    private final MessageChannel channel;
    private final OutboundMessageQueue outbound;
    private final ConnectionParts parts;
    private final FluxInbound<InboundMessage> messages;
    private final FluxInbound<Integer> notifications;
    private final Map<String, String> metadata;
    private final Recorder recorder;

    /** Makes a close time out also when the loop is blocked. */
    private final UnaryOperator<Mono<Void>> closeGuard;

    private volatile boolean disposed;

    /** A subscriber's decoder, with the slice that it is lent. */
    private record Decoding<T>(Function<? super Slice, ? extends T> decoder, BorrowedSlice slice)
            implements Function<InboundMessage, T> {
        @Override
        public T apply(InboundMessage message) {
            message.lendTo(slice);
            try {
                return decoder.apply(slice);
            } finally {
                slice.takeBack();
            }
        }
    }

    private record DefaultGrant(LocalGrant grant, Address peer) implements Grant {
        @Override
        public byte[] descriptor() {
            return grant.descriptor();
        }

        @Override
        public Mono<Void> revoke() {
            return MonoPromise.after(grant::revoke);
        }

        @Override
        public String toString() {
            return "Grant[" + grant.length() + " bytes to " + peer + "]";
        }
    }

    DefaultConnection(
            Channel transport,
            ConnectionParts parts,
            FluxInbound<InboundMessage> messages,
            FluxInbound<Integer> notifications,
            Map<String, String> metadata,
            Recorder recorder,
            UnaryOperator<Mono<Void>> closeGuard) {
        context = transport.context();
        channel = transport.messages();
        outbound = parts.outbound();
        this.parts = parts;
        this.messages = messages;
        this.notifications = notifications;
        this.metadata = metadata;
        this.recorder = recorder;
        this.closeGuard = closeGuard;
    }

    @Override
    public Mono<Void> send(Message message) {
        requireNonNull(message, "message");
        Mono<Void> send = new Mono<>() {
            @Override
            public void subscribe(CoreSubscriber<? super Void> subscriber) {
                MonoOperation.subscribe(new SendOperation(outbound, message), subscriber);
            }
        };
        return recorder.time(send, transport(), "send");
    }

    @Override
    public Mono<Void> send(Publisher<Message> source) {
        return SendStreamOperation.of(source, subscribers -> new SendMessagesOperation(context, outbound, subscribers));
    }

    @Override
    public <T> Mono<Void> send(Publisher<T> values, BiConsumer<? super T, ? super MessageOutput> encoder) {
        requireNonNull(encoder, "encoder");
        return SendStreamOperation.of(
                values, subscribers -> new SendEncodedOperation<>(context, outbound, subscribers, encoder));
    }

    @Override
    public boolean trySend(Message message) {
        return !disposed && SendOperation.trySend(outbound, message);
    }

    /** For a connection that carries a stream of bytes. On its loop. */
    public ByteStreamWriter byteStreamWriter(Runnable onWritable) {
        return new ByteStreamWriter(outbound, onWritable);
    }

    @Override
    public long pendingBytes() {
        return outbound.pendingBytes();
    }

    @Override
    public Flux<Message> receive() {
        return messages.flux(InboundMessage::toMessage);
    }

    @Override
    public <T> Flux<T> receive(Function<? super Slice, ? extends T> decoder) {
        requireNonNull(decoder, "decoder");
        return messages.flux(() -> new Decoding<T>(decoder, new BorrowedSlice()), true);
    }

    @Override
    public Mono<Message> receive(long tag, long ignore) {
        TagMatcher tags = parts.tags();
        Mono<Message> live = MonoOperation.of(() -> tags.receive(tag, ignore)).doOnNext(message -> tags.onEmitted());
        return Mono.defer(() -> context.hasEnded() ? Mono.justOrEmpty(tags.takeLeftOver(tag, ignore)) : live);
    }

    @Override
    public Mono<Envelope> peek(long tag, long ignore) {
        return MonoPollerTask.query(context, () -> parts.tags().peek(tag, ignore));
    }

    @Override
    public Mono<Boolean> discard(long tag, long ignore) {
        return MonoPollerTask.query(context, () -> parts.tags().discard(tag, ignore));
    }

    @Override
    public Mono<Message> request(Message message) {
        requireNonNull(message, "message");
        return recorder.time(
                recorder.observeRequest(
                        this,
                        trace -> MonoOperation.of(() -> parts.calls().caller().request(message, trace))),
                transport(),
                "request");
    }

    /** Returns whether the peer has a responder that takes requests now. */
    boolean isServed() {
        return parts.calls().caller().isServed();
    }

    @Override
    public Mono<Void> respond(Function<? super Message, ? extends Mono<Message>> handler) {
        return respond(handler, DEFAULT_CONCURRENCY);
    }

    @Override
    public Mono<Void> respond(Function<? super Message, ? extends Mono<Message>> handler, int concurrency) {
        requireNonNull(handler, "handler");
        Settings.within("The concurrency", concurrency, 1, CallFrames.MAX_LIMIT);
        return Mono.deferContextual(subscribers -> {
            // Without the key by which a server's own handler is known.
            RequestDispatcher dispatcher = new RequestDispatcher(
                    this, handler, recorder, Context.of(subscribers).delete(this));
            return MonoOperation.of(() -> parts.calls().responder().respond(dispatcher, concurrency));
        });
    }

    @Override
    public Flux<Integer> notifications() {
        return notifications.flux(Function.identity());
    }

    @Override
    public Mono<Grant> expose(String name, Slice memory, Access... rights) {
        return grant(requireNonNull(name, "name"), memory, rights);
    }

    @Override
    public Mono<Grant> expose(Slice memory, Access... rights) {
        return grant(null, memory, rights);
    }

    private Mono<Grant> grant(@Nullable String name, Slice memory, Access... rights) {
        int bits = AccessFlags.of(rights);
        requireNonNull(memory, "memory");
        return MonoOperation.of(() -> parts.localGrants().expose(name, memory, bits))
                .map(grant -> new DefaultGrant(grant, context.peer()));
    }

    @Override
    public Mono<RemoteRegion> remoteRegion(String name) {
        requireNonNull(name, "name");
        return open(() -> parts.remoteGrants().lookUp(name));
    }

    @Override
    public Mono<RemoteRegion> remoteRegion(byte[] descriptor) {
        byte[] copy = descriptor.clone();
        return open(() -> parts.remoteGrants().lookUp(copy));
    }

    private Mono<RemoteRegion> open(Supplier<UserOperation<RemoteGrant>> lookUp) {
        return MonoOperation.of(lookUp).map(grant -> new DefaultRemoteRegion(this, parts.initiator(), grant, recorder));
    }

    @Override
    public Batch batch() {
        return new ConnectionBatch(parts.initiator(), recorder, transport(), null);
    }

    @Override
    public Capabilities capabilities() {
        return parts.nativeVerbs();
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
    public List<X509Certificate> peerCertificates() {
        return channel.peerCertificates();
    }

    @Override
    public Map<String, String> metadata() {
        return metadata;
    }

    @Override
    public int maxMessageSize() {
        return outbound.maxMessageSize();
    }

    @Override
    public Scheduler scheduler() {
        return new PollerScheduler(context.loop());
    }

    @Override
    public Mono<Void> shutdownOutput() {
        return MonoPromise.after(parts.closeHandshake()::shutdownOutput);
    }

    @Override
    public Mono<Void> close() {
        return closeGuard.apply(MonoPromise.after(parts.closeHandshake()::close));
    }

    @Override
    public void dispose() {
        dispose(CloseReason.Kind.DISPOSED);
    }

    @Override
    public void onDrainTimeout() {
        dispose(CloseReason.Kind.TIMED_OUT);
    }

    private void dispose(CloseReason.Kind why) {
        disposed = true;
        context.execute(() -> parts.closeReporter().dispose(why));
    }

    @Override
    public boolean isDisposed() {
        return disposed || !context.isUsable();
    }

    @Override
    public Mono<Void> onDispose() {
        return new Mono<>() {
            @Override
            public void subscribe(CoreSubscriber<? super Void> waiter) {
                onWaiting(waiter);
                MonoPromise.of(parts.ended()).subscribe(waiter);
            }
        };
    }

    @Override
    public Mono<CloseReason> onClose() {
        return onDispose().then(Mono.fromSupplier(parts.closeReporter()::reason));
    }

    /** Whoever waits for the end will not reply any more, unless the waiting only races with its work. */
    private void onWaiting(CoreSubscriber<?> waiter) {
        boolean isHandler = waiter.currentContext().hasKey(this);
        if (!OperatorScanner.races(waiter)) {
            messages.onWaiting(waiter);
            notifications.onWaiting(waiter);
            if (isHandler) {
                parts.handler().onOnlyWaiting();
            }
        }
        if (isHandler) {
            parts.closeFollower().onHandlerWaiting();
        }
    }

    @Override
    public void windDown(Duration timeout) {
        parts.closeFollower().windDown(timeout);
    }

    @Override
    public void onHandlerEnd(@Nullable Throwable error) {
        if (error == null) {
            parts.closeHandshake().close();
        } else {
            dispose(CloseReason.Kind.FAILED);
        }
    }

    @Override
    public void onHandlerStart() {
        parts.handler().onStart();
    }

    @Override
    public int onHandlerGone() {
        return parts.handler().onGone();
    }

    @Override
    public Optional<String> loss() {
        return endedGracefully() || context.wasClosedByUser()
                ? Optional.empty()
                : Optional.ofNullable(context.cause().getMessage());
    }

    @Override
    public boolean endedGracefully() {
        return parts.closeHandshake().isGraceful();
    }

    @Override
    public String toString() {
        return "Connection[" + context.peer() + "]";
    }
}
