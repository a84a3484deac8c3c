package io.reactorrdma.internal.protocol;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Envelope;
import io.reactorrdma.connection.Grant;
import io.reactorrdma.connection.Message;
import io.reactorrdma.connection.RemoteRegion;
import io.reactorrdma.endpoint.Address;
import io.reactorrdma.endpoint.Capabilities;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.jni.Abilities;
import io.reactorrdma.internal.jni.Rights;
import io.reactorrdma.internal.link.Link;
import io.reactorrdma.internal.reactive.Call;
import io.reactorrdma.internal.reactive.PollerScheduler;
import io.reactorrdma.internal.reactive.Served;
import io.reactorrdma.memory.Access;
import io.reactorrdma.memory.Slice;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Publisher;
import reactor.core.CoreSubscriber;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;

/** The public face of a {@link Session}, for any thread. */
public final class LinkedConnection implements Connection, Served {
    private final Session session;
    private final Link link;
    private final Map<String, String> metadata;
    private volatile boolean disposed;

    LinkedConnection(Session session, Map<String, String> metadata) {
        this.session = session;
        this.metadata = metadata;
        link = session.link;
    }

    @Override
    public Mono<Void> send(Message message) {
        requireNonNull(message, "message");
        return new Mono<Void>() {
            @Override
            public void subscribe(CoreSubscriber<? super Void> subscriber) {
                new Send(subscriber, session.outbox, message).subscribe();
            }
        };
    }

    @Override
    public Mono<Void> send(Publisher<Message> messages) {
        return SendStream.of(session.outbox, messages);
    }

    @Override
    public boolean trySend(Message message) {
        return !disposed && session.outbox.trySend(message);
    }

    @Override
    public long pendingBytes() {
        return session.outbox.pendingBytes().get();
    }

    @Override
    public Flux<Message> receive() {
        return session.inbox.messages();
    }

    @Override
    public <T> Flux<T> receive(Function<? super Slice, ? extends T> decoder) {
        return session.inbox.decoded(requireNonNull(decoder, "decoder"));
    }

    @Override
    public Mono<Message> receive(long tag, long ignore) {
        return session.inbox.tags().receive(tag, ignore);
    }

    @Override
    public Mono<Envelope> peek(long tag, long ignore) {
        return session.inbox.tags().peek(tag, ignore);
    }

    @Override
    public Mono<Boolean> discard(long tag, long ignore) {
        return session.inbox.tags().discard(tag, ignore);
    }

    @Override
    public Flux<Integer> notifications() {
        return session.notifications.flux();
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
        int bits = Rights.of(rights);
        requireNonNull(memory, "memory");
        return Call.mono(subscriber -> new LocalGrant(subscriber, session, name, memory, bits));
    }

    @Override
    public Mono<RemoteRegion> remoteRegion(String name) {
        return session.remoteGrants.open(requireNonNull(name, "name"));
    }

    @Override
    public Mono<RemoteRegion> remoteRegion(byte[] descriptor) {
        return session.remoteGrants.open(descriptor.clone());
    }

    @Override
    public Capabilities capabilities() {
        return Abilities.asCapabilities(session.capabilities);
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
    public Map<String, String> metadata() {
        return metadata;
    }

    @Override
    public int maxMessageSize() {
        return session.outbox.maxMessageSize();
    }

    @Override
    public Scheduler scheduler() {
        return new PollerScheduler(link.poller());
    }

    @Override
    public Mono<Void> shutdownOutput() {
        return session.ending.shutdownOutput();
    }

    @Override
    public Mono<Void> close() {
        return session.ending.close();
    }

    @Override
    public void dispose() {
        disposed = true;
        link.poller().execute(() -> {
            if (link.isConnected()) {
                session.transfers.flush(); // its messages were reported as taken
            }
            link.close("was disposed");
        });
    }

    @Override
    public boolean isDisposed() {
        return disposed || !link.isUsable();
    }

    @Override
    public Mono<Void> onDispose() {
        return new Mono<Void>() {
            @Override
            public void subscribe(CoreSubscriber<? super Void> waiter) {
                boolean isHandler = waiter.currentContext().hasKey(LinkedConnection.this);
                session.repliers.onWaiting(waiter, isHandler);
                if (isHandler) {
                    session.ending.onHandlerWaiting();
                }
                session.ended.asMono().subscribe(waiter);
            }
        };
    }

    @Override
    public void windDown(Duration timeout) {
        session.ending.windDown(timeout);
    }

    @Override
    public void onHandlerEnd(@Nullable Throwable error) {
        if (error == null) {
            session.ending.beginClose();
        } else {
            dispose();
        }
    }

    @Override
    public void onHandlerStart() {
        session.repliers.setHandler(true);
    }

    @Override
    public int onHandlerGone() {
        session.repliers.setHandler(false);
        if (session.ended.isOpen()) {
            session.account.close();
        }
        return session.inbox.held();
    }

    @Override
    public Optional<String> loss() {
        return endedGracefully() || link.wasClosedByUser()
                ? Optional.empty()
                : Optional.ofNullable(
                        link.closedError(RdmaException.Outcome.UNKNOWN).getMessage());
    }

    @Override
    public boolean endedGracefully() {
        return session.ending.isGraceful();
    }

    @Override
    public String toString() {
        return "Connection[" + link.peer() + "]";
    }
}
