package io.reactorrdma.internal.protocol;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.reactorrdma.connection.ConnectRequest;
import io.reactorrdma.endpoint.Address;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.error.LimitException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.link.Link;
import io.reactorrdma.internal.memory.MemoryBudget;
import io.reactorrdma.internal.poller.Counters;
import io.reactorrdma.internal.poller.Guard;
import io.reactorrdma.internal.poller.LogThrottle;
import io.reactorrdma.internal.poller.Task;
import io.reactorrdma.internal.wire.Frames;
import io.reactorrdma.internal.wire.Metadata;
import io.reactorrdma.internal.wire.Texts;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Publisher;
import reactor.core.Disposable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.util.Logger;
import reactor.util.Loggers;

/** Takes a client through the secret and the hook. A refused one disconnects itself, so that it has heard why. */
final class ServerHandshake implements Session.Opening {
    private static final Logger LOG = Loggers.getLogger(Connections.class);
    private static final int NOTHING = -1;

    /** What an entry of metadata takes of the heap besides its text. */
    private static final int ENTRY_COST = 128;

    private final Link link;
    private final Function<? super ConnectRequest, ? extends Publisher<Void>> hook;
    private final Consumer<LinkedConnection> onOpen;
    private final @Nullable Proofs proofs;
    private final LogThrottle log;
    private int expected;
    private boolean refused;
    private @Nullable Disposable deciding;

    private record Request(Address remoteAddress, Transport transport, Map<String, String> metadata)
            implements ConnectRequest {
        @Override
        public <T> Mono<T> reject(String reason) {
            return Mono.error(new Rejection(requireNonNull(reason, "reason")));
        }

        /** Without the metadata, which may hold a token. */
        @Override
        public String toString() {
            return "ConnectRequest[" + remoteAddress + "]";
        }
    }

    private static final class Rejection extends RuntimeException {
        private static final long serialVersionUID = 1L;

        Rejection(String reason) {
            super(reason, null, false, false);
        }
    }

    ServerHandshake(
            Link link,
            Function<? super ConnectRequest, ? extends Publisher<Void>> hook,
            Consumer<LinkedConnection> onOpen,
            LogThrottle log) {
        this.log = log;
        this.link = link;
        this.hook = hook;
        this.onOpen = onOpen;
        proofs = link.settings()
                .secret()
                .map(secret -> new Proofs(secret, false))
                .orElse(null);
        expected = proofs == null ? Frames.OPEN : Frames.CHALLENGE;
    }

    @Override
    public void onFrame(Session session, int type, ByteBuffer bytes, int index, int length) {
        Frames.require(type == expected, "its handshake is out of order");
        expected = NOTHING;
        if (type == Frames.OPEN) {
            Map<String, String> metadata = Metadata.decode(bytes, index, length);
            if (session.account.tryTake(MemoryBudget.Use.CONNECTIONS, length + (long) ENTRY_COST * metadata.size())) {
                decide(session, metadata);
            } else {
                refuse(session, Counters.Refusal.LIMIT, Session.NO_BUDGET);
            }
        } else if (type == Frames.CHALLENGE) {
            requireNonNull(proofs).onChallenge(bytes, index, length);
            session.control.add(Frames.CHALLENGE, proofs.challenge());
            expected = Frames.PROOF;
        } else if (requireNonNull(proofs).accepts(bytes, index, length)) {
            session.control.add(Frames.PROOF, proofs.proof());
            expected = Frames.OPEN;
        } else {
            refuse(session, Counters.Refusal.SECRET, "The secrets differ. Give both ends the same one.");
        }
    }

    private void decide(Session session, Map<String, String> metadata) {
        Consumer<@Nullable Throwable> decided =
                error -> link.poller().submit(Task.of(() -> onDecided(session, metadata, error)), Integer.MAX_VALUE);
        try {
            deciding = Flux.defer(() -> hook.apply(new Request(link.peer(), link.transport(), metadata)))
                    .subscribe(null, decided, () -> decided.accept(null));
        } catch (Throwable fatal) {
            decided.accept(fatal); // Reactor throws a linkage error instead of signalling it
        }
    }

    private void onDecided(Session session, Map<String, String> metadata, @Nullable Throwable error) {
        if (!link.isUsable()) {
            return;
        }
        if (error == null) {
            session.control.add(Frames.READY, 0);
            onOpen.accept(session.open(metadata));
        } else if (error instanceof Rejection) {
            refuse(session, Counters.Refusal.HOOK, String.valueOf(error.getMessage()));
        } else {
            LOG.warn("The hook that admits " + link.peer() + " failed", error);
            refuse(session, Counters.Refusal.HOOK, "Its hook failed. See its log.");
        }
    }

    private void refuse(Session session, Counters.Refusal why, String reason) {
        link.counters().countRefusal(why);
        byte[] text = reason.getBytes(UTF_8);
        session.control.add(Frames.REFUSE, Arrays.copyOf(text, Math.min(text.length, Texts.MAX_SHOWN)));
        refused = true;
        log.log(LOG::info, "Refused the client at " + link.peer() + ". " + Texts.printable(reason));
    }

    @Override
    public void onFailed(RdmaException cause) {
        if (deciding != null) {
            Guard.run(deciding::dispose);
        }
        if (!refused && !link.wasClosedByUser()) {
            log.log(
                    cause instanceof LimitException ? LOG::warn : LOG::info,
                    "The client at " + link.peer() + " did not finish connecting. " + cause.getMessage());
        }
    }
}
