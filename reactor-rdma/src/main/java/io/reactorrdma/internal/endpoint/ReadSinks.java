package io.reactorrdma.internal.endpoint;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.jni.Rights;
import io.reactorrdma.internal.link.Link;
import io.reactorrdma.internal.memory.Domain;
import io.reactorrdma.internal.memory.RegionSlice;
import java.util.IdentityHashMap;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The slices that a batch reads into, on an iWARP card. The peer must be allowed to write to them, so each has a
 * registration of exactly its range for just as long as the batch takes. Poller only.
 */
final class ReadSinks {
    private enum State {
        NEW,
        OPENING,
        OPEN,
        CLOSING,
        CLOSED
    }

    private final Link link;
    private final Domain domain;
    private final List<RegionSlice> slices;

    /** The worker's while it opens or closes them. */
    private final IdentityHashMap<RegionSlice, Long> registrations = new IdentityHashMap<>();

    private State state = State.NEW;
    private boolean unwanted;
    private @Nullable RdmaException failure;

    private ReadSinks(Link link, List<RegionSlice> slices) {
        this.link = link;
        this.slices = slices;
        domain = link.queues().domain();
    }

    /** Returns null if these requests need none. */
    static @Nullable ReadSinks of(Link link, List<Request> requests) {
        if (!link.queues().domain().readsByWriting()) {
            return null;
        }
        List<RegionSlice> slices = requests.stream()
                .filter(request -> request.verb() == Verb.READ)
                .flatMap(request -> request.slices().stream().map(RegionSlice.class::cast))
                .filter(slice -> slice.length() > 0)
                .toList();
        return slices.isEmpty() ? null : new ReadSinks(link, slices);
    }

    /** Returns whether they are registered. If not, the link is woken when they are. */
    boolean open() {
        if (state == State.NEW) {
            state = State.OPENING;
            link.memories().worker().execute(this::register);
        }
        if (state == State.OPEN && failure != null) {
            throw failure;
        }
        return state != State.OPENING;
    }

    private void register() {
        try {
            slices.forEach(slice -> registrations.computeIfAbsent(
                    slice,
                    same -> domain.registerKey(slice.memory(), slice.address(), slice.length(), Rights.WRITE)
                            .registration()));
        } catch (RdmaException e) {
            failure = e;
        } finally {
            link.poller().execute(() -> enter(State.OPEN));
        }
    }

    private void enter(State next) {
        state = next;
        if (unwanted) {
            close();
        }
        link.wake();
    }

    long registrationOf(RegionSlice slice) {
        return slice.length() == 0 ? 0 : requireNonNull(registrations.get(slice));
    }

    /** Returns whether the peer's access has ended. If not, the link is woken when it has. */
    boolean close() {
        unwanted = true;
        if (state == State.OPEN) {
            state = State.CLOSING;
            link.memories().worker().execute(() -> {
                registrations.values().forEach(domain::deregister);
                link.poller().execute(() -> enter(State.CLOSED));
            });
        }
        return state == State.NEW || state == State.CLOSED;
    }
}
