package io.reactorrdma.internal.endpoint;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.memory.AccessFlags;
import io.reactorrdma.internal.memory.ProtectionDomain;
import io.reactorrdma.internal.memory.RegionSlice;
import io.reactorrdma.internal.transport.ChannelContext;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * The slices that a batch reads into, on an iWARP card. The peer must be allowed to write to them, so each has a
 * registration of exactly its range for just as long as the batch takes. Poller only.
 */
final class ReadSinkRegistration {
    private enum State {
        NEW,
        OPENING,
        OPEN,
        CLOSING,
        CLOSED
    }

    private final ChannelContext context;
    private final Executor worker;
    private final ProtectionDomain domain;
    private final List<RegionSlice> slices;

    /** The worker's while it opens or closes them. */
    private final IdentityHashMap<RegionSlice, Long> registrations = new IdentityHashMap<>();

    private State state = State.NEW;
    private boolean unwanted;
    private @Nullable RdmaException failure;

    private ReadSinkRegistration(
            ChannelContext context, Executor worker, ProtectionDomain domain, List<RegionSlice> slices) {
        this.context = context;
        this.worker = worker;
        this.domain = domain;
        this.slices = slices;
    }

    /** Returns null if these requests need none. */
    static @Nullable ReadSinkRegistration of(
            ChannelContext context, Executor worker, ProtectionDomain domain, List<WorkRequestSpec> requests) {
        if (!domain.readsByWriting()) {
            return null;
        }
        List<RegionSlice> slices = requests.stream()
                .filter(request -> request.verb() == Verb.READ)
                .flatMap(request -> request.slices().stream().map(RegionSlice.class::cast))
                .filter(slice -> slice.length() > 0)
                .toList();
        return slices.isEmpty() ? null : new ReadSinkRegistration(context, worker, domain, slices);
    }

    /** Returns whether they are registered. */
    boolean open() {
        if (state == State.NEW) {
            state = State.OPENING;
            worker.execute(this::register);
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
                    same -> domain.registerKey(slice.memory(), slice.address(), slice.length(), AccessFlags.WRITE)
                            .registration()));
        } catch (RdmaException e) {
            failure = e;
        } finally {
            context.execute(() -> enter(State.OPEN));
        }
    }

    private void enter(State next) {
        state = next;
        if (unwanted) {
            close();
        }
    }

    long registrationOf(RegionSlice slice) {
        return slice.length() == 0 ? 0 : requireNonNull(registrations.get(slice));
    }

    /** Returns whether the peer's access has ended. */
    boolean close() {
        unwanted = true;
        if (state == State.OPEN) {
            state = State.CLOSING;
            worker.execute(() -> {
                registrations.values().forEach(domain::deregister);
                context.execute(() -> enter(State.CLOSED));
            });
        }
        return state == State.NEW || state == State.CLOSED;
    }
}
