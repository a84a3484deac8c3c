package io.reactorrdma.samples.gateway;

import com.fasterxml.jackson.databind.JsonNode;
import io.reactorrdma.RdmaClient;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.RemoteRegion;
import io.reactorrdma.endpoint.Address;
import io.reactorrdma.error.ConnectFailedException;
import io.reactorrdma.rsocket.RdmaClientTransport;
import java.nio.ByteBuffer;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import org.springframework.messaging.rsocket.RSocketRequester;
import org.springframework.util.MimeTypeUtils;
import reactor.core.Disposable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;
import reactor.core.scheduler.Schedulers;
import reactor.util.Logger;
import reactor.util.Loggers;

/** Keeps a connection to the store. Reads are one-sided, and writes go through RSocket on the same connection. */
final class StoreClient implements AutoCloseable {
    private static final Logger LOG = Loggers.getLogger(StoreClient.class);
    private static final Duration RECONNECT_AFTER = Duration.ofMillis(200);

    private final Sinks.Empty<Void> firstConnected = Sinks.empty();
    private final Disposable connecting;
    private volatile @Nullable Session session;

    /** All that belongs to one connection, so that no request can meet a part of another. */
    private record Session(RemoteRegion table, RSocketRequester requester) {}

    StoreClient(RdmaClient client, RSocketRequester.Builder requesters, Address address) {
        connecting = Mono.usingWhen(
                        client.connect(address),
                        connection -> use(connection, requesters),
                        connection -> Mono.fromRunnable(connection::dispose))
                .doOnError(error -> LOG.debug("No connection to the store: {}", error.toString()))
                .onErrorComplete()
                .then(Mono.delay(RECONNECT_AFTER))
                .repeat()
                .subscribe();
    }

    private Mono<Void> use(Connection connection, RSocketRequester.Builder requesters) {
        RSocketRequester requester = requesters
                .dataMimeType(MimeTypeUtils.APPLICATION_JSON)
                .transport(RdmaClientTransport.create(Mono.just(connection)));
        return requester
                .rsocketClient()
                .source()
                .then(connection.remoteRegion(Store.TABLE))
                .doOnNext(table -> {
                    session = new Session(table, requester);
                    firstConnected.tryEmitEmpty();
                })
                .then(connection.onDispose())
                .doFinally(signal -> {
                    session = null;
                    requester.dispose();
                });
    }

    boolean isConnected() {
        return session != null;
    }

    Mono<Void> onFirstConnection() {
        return firstConnected.asMono();
    }

    private Mono<Session> session() {
        return Mono.fromSupplier(() -> session)
                .switchIfEmpty(Mono.error(() -> new ConnectFailedException("The store is not connected.")));
    }

    /** Empty if the store does not have the key. */
    Mono<Slot> get(String key) {
        return session()
                .flatMap(current -> Flux.range(0, Slot.PROBES)
                        .concatMap(probe -> untilWhole(current.table().read(Slot.offset(key, probe), Slot.SIZE)))
                        .takeWhile(slot -> !slot.isFree())
                        .filter(slot -> slot.key().equals(key))
                        .next());
    }

    /** Reads again for as long as a write gets in the way. Each read has a buffer of its own. */
    static Mono<Slot> untilWhole(Mono<ByteBuffer> read) {
        return read.flatMap(bytes -> Mono.justOrEmpty(Slot.decode(bytes)))
                .repeatWhenEmpty(attempts -> attempts.publishOn(Schedulers.parallel()));
    }

    /** Emits the entry with its new version; empty if the store has no room for it. */
    Mono<Entry> put(String key, JsonNode value) {
        return session()
                .flatMap(current -> current.requester()
                        .route("put")
                        .data(new Entry(key, 0, value))
                        .retrieveMono(Entry.class));
    }

    @Override
    public void close() {
        connecting.dispose();
    }
}
