package io.reactorrdma.internal.memory;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.connection.Message;
import io.reactorrdma.error.InvalidArgumentException;
import io.reactorrdma.error.InvalidStateException;
import io.reactorrdma.error.LimitException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.loop.SafeRunner;
import io.reactorrdma.memory.Slice;
import io.reactorrdma.memory.SlicePool;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.LongFunction;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;
import reactor.core.publisher.MonoSink;

/** A pool over one region at a time: a region that a cut-off peer may still touch is replaced, never lent again. */
final class DefaultSlicePool implements SlicePool {
    private static final int ALIGNMENT = 64;
    private static final int MAX_WAITING = 1 << 16;

    private final LongFunction<DefaultRegion> allocator;
    private final Executor worker;
    private final Consumer<DefaultSlicePool> onClosed;
    private final long capacity;
    private final Set<Thread> serving = ConcurrentHashMap.newKeySet();

    // Guarded by this.
    private final Set<Lease> waiting = new LinkedHashSet<>();
    private final Set<Arena> arenas = new HashSet<>();
    private @Nullable Arena current;
    private @Nullable RdmaException failure;

    private static final class Arena {
        final DefaultRegion region;
        final FirstFitAllocator free;
        int leases;

        Arena(DefaultRegion region) {
            this.region = region;
            free = new FirstFitAllocator(region.length());
        }
    }

    DefaultSlicePool(
            long capacity,
            LongFunction<DefaultRegion> allocator,
            Executor worker,
            Consumer<DefaultSlicePool> onClosed) {
        if (capacity <= 0 || capacity > Long.MAX_VALUE - ALIGNMENT) {
            throw new InvalidArgumentException("A pool cannot have " + capacity + " bytes. Give 1 or more.");
        }
        this.allocator = allocator;
        this.worker = worker;
        this.onClosed = onClosed;
        this.capacity = rounded(capacity);
        addArena();
    }

    private static long rounded(long length) {
        return Math.max(ALIGNMENT, (length + ALIGNMENT - 1) & -ALIGNMENT);
    }

    private void addArena() {
        Arena arena = new Arena(allocator.apply(capacity));
        synchronized (this) {
            if (failure == null) {
                arenas.add(arena);
                current = arena;
                return;
            }
        }
        arena.region.close();
    }

    @Override
    public <T> Mono<T> withSlice(long length, Function<? super Slice, ? extends Mono<T>> use) {
        requireNonNull(use, "use");
        if (length < 0) {
            return Mono.error(new InvalidArgumentException("A slice cannot have " + length + " bytes."));
        }
        if (length > capacity) {
            return Mono.error(new LimitException(
                    "A slice of " + length + " bytes does not fit a pool of " + capacity + ". Make a larger pool."));
        }
        // The lease exists before the wait, so that a cancel at any moment finds something to end.
        return Mono.using(
                () -> new Lease(length),
                lease -> Mono.create(lease::await)
                        .flatMap(slice -> lease.run(slice, use))
                        .doOnSuccess(value -> {
                            // Whoever is to send it must first have got hold of it.
                            if (!(value instanceof Message message
                                    && message.slice().isPresent())) {
                                lease.end();
                            }
                        })
                        .doOnError(error -> lease.end()),
                Lease::end,
                false);
    }

    /**
     * Hands out slices in turn. A borrower that ends at once comes back here, so a thread loops instead of recursing.
     */
    private void serve() {
        if (!serving.add(Thread.currentThread())) {
            return;
        }
        try {
            for (Runnable grant = nextGrant(); grant != null; grant = nextGrant()) {
                SafeRunner.run(grant);
            }
        } finally {
            serving.remove(Thread.currentThread());
        }
    }

    private synchronized @Nullable Runnable nextGrant() {
        if (waiting.isEmpty()) {
            return null;
        }
        Lease lease = waiting.iterator().next();
        MonoSink<Slice> sink = requireNonNull(lease.sink);
        RdmaException error = failure;
        if (error != null) {
            waiting.remove(lease);
            return () -> sink.error(error);
        }
        Arena arena = current;
        long start = arena == null ? -1 : arena.free.take(rounded(lease.length));
        if (arena == null || start < 0) {
            return null;
        }
        waiting.remove(lease);
        arena.leases++;
        RefCount usage = new RefCount(() -> takeBack(arena, start, lease));
        lease.usage = usage;
        return () -> sink.success(new RegionSlice(arena.region.regionState, usage, true, start, lease.length));
    }

    private void takeBack(Arena arena, long start, Lease lease) {
        boolean tainted = requireNonNull(lease.usage).isTainted();
        boolean replace;
        boolean spent;
        synchronized (this) {
            arena.free.give(start, rounded(lease.length));
            replace = tainted && arena == current;
            if (replace) {
                current = null;
            }
            spent = --arena.leases == 0 && arena != current && arenas.remove(arena);
        }
        if (spent) {
            arena.region.close();
        }
        if (replace) {
            worker.execute(this::replaceArena);
        }
        serve();
    }

    private void replaceArena() {
        try {
            addArena();
        } catch (RdmaException e) {
            synchronized (this) {
                failure = failure == null ? e : failure;
            }
        }
        serve();
    }

    @Override
    public void close() {
        List<Arena> all;
        synchronized (this) {
            failure = new InvalidStateException("This pool is closed. Make a new one.");
            current = null;
            all = List.copyOf(arenas);
            arenas.clear();
        }
        onClosed.accept(this);
        all.forEach(arena -> arena.region.close());
        serve();
    }

    /** One subscription's claim on the pool. */
    private final class Lease {
        final long length;
        volatile boolean succeeded;
        volatile @Nullable RefCount usage;

        @Nullable
        MonoSink<Slice> sink;

        boolean ended;

        Lease(long length) {
            this.length = length;
        }

        void await(MonoSink<Slice> waiter) {
            Runnable atOnce;
            synchronized (DefaultSlicePool.this) {
                if (waiting.size() >= MAX_WAITING) {
                    throw new LimitException(MAX_WAITING + " subscribers wait for this pool already. Limit their"
                            + " concurrency, or make a larger pool.");
                }
                sink = waiter;
                if (!ended) {
                    waiting.add(this);
                }
                atOnce = !ended && waiting.size() == 1 ? nextGrant() : null;
            }
            if (atOnce != null) {
                atOnce.run();
            }
        }

        /** A cancel cannot stop code that is running, so the slice stays out for as long as it is on this stack. */
        <T> Mono<T> run(Slice slice, Function<? super Slice, ? extends Mono<T>> use) {
            return Mono.fromDirect(subscriber -> {
                RefCount held = requireNonNull(usage);
                if (!held.acquire(RefCount.BORROWER)) {
                    Mono.<T>empty().subscribe(subscriber); // It has been cancelled.
                    return;
                }
                AtomicBoolean holding = new AtomicBoolean(true);
                Runnable letGo = () -> {
                    if (holding.getAndSet(false)) {
                        held.release(RefCount.BORROWER);
                    }
                };
                try {
                    Mono.<T>defer(() -> use.apply(slice))
                            .doOnSuccess(value -> {
                                succeeded = true;
                                letGo.run();
                            })
                            .subscribe(subscriber);
                } finally {
                    letGo.run();
                }
            });
        }

        void end() {
            RefCount held;
            synchronized (DefaultSlicePool.this) {
                ended = true;
                waiting.remove(this);
                held = usage;
            }
            if (held == null) {
                serve(); // those behind may fit
            } else if (succeeded) {
                held.retire();
            } else {
                held.close();
            }
        }
    }
}
