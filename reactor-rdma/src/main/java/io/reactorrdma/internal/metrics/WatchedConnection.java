package io.reactorrdma.internal.metrics;

import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Envelope;
import io.reactorrdma.connection.Grant;
import io.reactorrdma.connection.Message;
import io.reactorrdma.connection.RemoteRegion;
import io.reactorrdma.endpoint.Address;
import io.reactorrdma.endpoint.Capabilities;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.memory.Access;
import io.reactorrdma.memory.Slice;
import java.util.Map;
import java.util.function.Function;
import org.reactivestreams.Publisher;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;

/** A connection whose sends and remote regions are timed or observed. */
final class WatchedConnection implements Connection {
    private final Connection connection;
    private final Instruments instruments;

    WatchedConnection(Connection connection, Instruments instruments) {
        this.connection = connection;
        this.instruments = instruments;
    }

    private RemoteRegion watch(RemoteRegion region) {
        return new WatchedRegion(region, connection, instruments);
    }

    @Override
    public Mono<Void> send(Message message) {
        return instruments.time(connection.send(message), transport(), "send");
    }

    @Override
    public Mono<Void> send(Publisher<Message> messages) {
        return connection.send(messages);
    }

    @Override
    public Mono<RemoteRegion> remoteRegion(String name) {
        return connection.remoteRegion(name).map(this::watch);
    }

    @Override
    public Mono<RemoteRegion> remoteRegion(byte[] descriptor) {
        return connection.remoteRegion(descriptor).map(this::watch);
    }

    @Override
    public boolean trySend(Message message) {
        return connection.trySend(message);
    }

    @Override
    public long pendingBytes() {
        return connection.pendingBytes();
    }

    @Override
    public Flux<Message> receive() {
        return connection.receive();
    }

    @Override
    public <T> Flux<T> receive(Function<? super Slice, ? extends T> decoder) {
        return connection.receive(decoder);
    }

    @Override
    public Mono<Message> receive(long tag, long ignore) {
        return connection.receive(tag, ignore);
    }

    @Override
    public Mono<Envelope> peek(long tag, long ignore) {
        return connection.peek(tag, ignore);
    }

    @Override
    public Mono<Boolean> discard(long tag, long ignore) {
        return connection.discard(tag, ignore);
    }

    @Override
    public Flux<Integer> notifications() {
        return connection.notifications();
    }

    @Override
    public Mono<Grant> expose(String name, Slice memory, Access... rights) {
        return connection.expose(name, memory, rights);
    }

    @Override
    public Mono<Grant> expose(Slice memory, Access... rights) {
        return connection.expose(memory, rights);
    }

    @Override
    public Capabilities capabilities() {
        return connection.capabilities();
    }

    @Override
    public Transport transport() {
        return connection.transport();
    }

    @Override
    public Address remoteAddress() {
        return connection.remoteAddress();
    }

    @Override
    public Map<String, String> metadata() {
        return connection.metadata();
    }

    @Override
    public int maxMessageSize() {
        return connection.maxMessageSize();
    }

    @Override
    public Scheduler scheduler() {
        return connection.scheduler();
    }

    @Override
    public Mono<Void> shutdownOutput() {
        return connection.shutdownOutput();
    }

    @Override
    public Mono<Void> close() {
        return connection.close();
    }

    @Override
    public void dispose() {
        connection.dispose();
    }

    @Override
    public boolean isDisposed() {
        return connection.isDisposed();
    }

    @Override
    public Mono<Void> onDispose() {
        return connection.onDispose();
    }

    @Override
    public String toString() {
        return connection.toString();
    }
}
