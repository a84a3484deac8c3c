package io.reactorrdma;

import static java.util.Objects.requireNonNull;

import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.observation.ObservationRegistry;
import io.reactorrdma.endpoint.Address;
import io.reactorrdma.endpoint.DatagramEndpoint;
import io.reactorrdma.endpoint.EndpointGroup;
import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.error.InvalidArgumentException;
import io.reactorrdma.error.LimitException;
import io.reactorrdma.error.StorageException;
import io.reactorrdma.info.RdmaInfo;
import io.reactorrdma.info.RdmaStatus;
import io.reactorrdma.internal.annotation.CheckReturnValue;
import io.reactorrdma.internal.annotation.Incubating;
import io.reactorrdma.internal.bootstrap.PollerGroup;
import io.reactorrdma.internal.bootstrap.Settings;
import io.reactorrdma.internal.endpoint.DefaultDatagramEndpoint;
import io.reactorrdma.internal.endpoint.DefaultEndpointGroup;
import io.reactorrdma.internal.info.RdmaInfoProbe;
import io.reactorrdma.internal.loop.MonoPromise;
import io.reactorrdma.internal.memory.GpuRange;
import io.reactorrdma.internal.memory.MemoryErrors;
import io.reactorrdma.internal.memory.MemoryManager;
import io.reactorrdma.internal.metrics.MicrometerRecorder;
import io.reactorrdma.internal.reactive.MonoAllocate;
import io.reactorrdma.internal.transport.queuepair.DeviceCapabilities;
import io.reactorrdma.memory.Gpu;
import io.reactorrdma.memory.Region;
import io.reactorrdma.memory.SlicePool;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import reactor.core.Disposable;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;
import reactor.util.Logger;
import reactor.util.Loggers;

/**
 * The pollers, devices and memory that connections share. Most programs need one.
 *
 * <pre>{@code
 * Rdma rdma = Rdma.builder().build();
 * Listener server = RdmaServer.create(rdma).handle(c -> c.respond(Mono::just)).bindNow("rdma://127.0.0.1:0");
 * Mono<Message> echo = RdmaClient.create(rdma).requester(server.address()).request(Message.of("hello"));
 * }</pre>
 *
 * <p>Its threads are daemons, and an idle one uses no CPU.
 */
public final class Rdma implements Disposable {
    private static final Logger LOG = Loggers.getLogger(Rdma.class);
    private static final Duration DISPOSE_WAIT = Duration.ofSeconds(5);
    private static final AtomicInteger UNNAMED = new AtomicInteger();

    private static @Nullable Rdma shared;

    private final PollerGroup pollers;
    private final MicrometerRecorder recorder;

    private Rdma(Builder builder) {
        String name = builder.name != null ? builder.name : "rdma-" + UNNAMED.incrementAndGet();
        pollers = new PollerGroup(name, builder.cpus, builder.spin, builder.deviceCapabilities, builder.budget);
        try {
            Watching watching = builder.watching;
            recorder = new MicrometerRecorder(
                    name, pollers, watching.registry, watching.histograms, watching.observations);
        } catch (RuntimeException e) {
            pollers.shutdown(() -> {});
            throw e;
        }
    }

    @CheckReturnValue
    public static Builder builder() {
        return Builder.DEFAULTS;
    }

    /** Returns an instance with default settings that the whole program shares; a new one if that was disposed. */
    public static synchronized Rdma shared() {
        if (shared == null || shared.isDisposed()) {
            shared = builder().build();
        }
        return shared;
    }

    /**
     * Finds out what this machine can do. It loads the system libraries that its devices need, and blocks for as long
     * as a second or so.
     */
    public static RdmaInfo info() {
        return RdmaInfoProbe.gather();
    }

    /** Returns how it is doing now, without waiting for a poller. */
    public RdmaStatus status() {
        return recorder.status();
    }

    MicrometerRecorder recorder() {
        return recorder;
    }

    PollerGroup pollers() {
        return pollers;
    }

    /**
     * Returns a region of zeros. Its pages are committed now, which takes time in proportion to its length; on a
     * poller, use {@link #allocateAsync} for a large one.
     *
     * @throws LimitException if the machine does not have that much
     */
    public Region allocate(long length) {
        return allocate(length, Region.Atomics.CPU);
    }

    /** Like {@link #allocate(long)}, and says who performs the region's atomics. */
    public Region allocate(long length, Region.Atomics atomics) {
        return memoryManager().allocate(length, requireNonNull(atomics, "atomics"));
    }

    /** Allocates a region for each subscriber, on Reactor's bounded elastic scheduler, and signals there. */
    @CheckReturnValue
    public Mono<Region> allocateAsync(long length) {
        return allocateAsync(length, Region.Atomics.CPU);
    }

    /** Like {@link #allocateAsync(long)}, and says who performs the region's atomics. */
    @CheckReturnValue
    public Mono<Region> allocateAsync(long length, Region.Atomics atomics) {
        return MonoAllocate.of(() -> allocate(length, atomics));
    }

    /**
     * Returns a region over what remains of a direct buffer, which it keeps reachable until it is closed. Once {@link
     * Region#close()} has returned, no byte of the buffer is touched; do not free it before then. A shm peer cannot map
     * such memory, so there the owner's poller does the copying. So it does for a mapped file on every transport; if
     * that is truncated, or its disk fills, operations on what is missing fail. It takes no atomics, and no endpoint
     * can use it.
     */
    public Region wrap(ByteBuffer buffer) {
        return memoryManager().wrap(buffer);
    }

    /**
     * Returns a region that holds the first {@code length} bytes of a file, which is created or lengthened with zeros
     * if need be and never shortened. The region is a copy in memory, and takes up to twice its length. A durable
     * flush or {@code persist} writes back the bytes of a range that were changed through the region; closing, or a
     * normal exit of the JVM, writes back all of those. The file is locked against other regions, and the region does
     * not show what others write to it. Blocks while it reads the file.
     *
     * @throws StorageException if the file cannot be opened, or another region has it
     */
    public Region file(Path path, long length) {
        return memoryManager().file(path, length);
    }

    /** Opens a file for each subscriber, on Reactor's bounded elastic scheduler, and signals there. */
    @CheckReturnValue
    public Mono<Region> fileAsync(Path path, long length) {
        return MonoAllocate.of(() -> file(path, length));
    }

    /**
     * Returns a region that is all of an existing file, however long, to expose for reading or to send. It takes no
     * memory but the page cache's, locks none, and never writes. Blocks while it opens the file.
     *
     * <p>The poller copies what is in the page cache, and leaves the rest to another thread. The region keeps the
     * length that the file has now; if that shrinks, operations on what is missing fail. The region's own accessors
     * do what those of a mapped buffer do: they wait for the disk, and throw {@code InternalError} for what is
     * missing.
     *
     * @throws StorageException if there is no such file, or it cannot be opened
     */
    public Region mapReadOnly(Path path) {
        return memoryManager().mapReadOnly(path);
    }

    /**
     * Returns a region that is the whole of a DAX device on persistent memory, such as {@code /dev/dax0.0}.
     *
     * @throws StorageException if the path is not such a device
     */
    public Region pmem(Path path) {
        return pmem(path, Region.DirectWrites.VOLATILE);
    }

    /** Like {@link #pmem(Path)}, and declares what becomes of a device's writes. Peers learn it with each grant. */
    public Region pmem(Path path, Region.DirectWrites writes) {
        return memoryManager().pmem(path, requireNonNull(writes, "writes"));
    }

    /** Returns a pool that lends out slices of {@code capacity} bytes of memory, allocated now. */
    public SlicePool pool(long capacity) {
        return memoryManager().pool(capacity);
    }

    /**
     * Returns a region over a GPU's memory, for an {@code Endpoint} to send, receive, write and read with. No CPU can
     * touch it, so its accessors throw, and it cannot be exposed. Keep the memory and the descriptor until the region
     * is closed and idle. <b>Incubating:</b> this has never run on a GPU, and any release may change it.
     *
     * @param number which GPU of that runtime it is
     * @param address the GPU's own address of the first byte
     * @param dmaBufFd for verbs: a dma-buf that starts with the page that holds the first byte
     */
    @Incubating
    public Region gpu(Gpu runtime, int number, long address, long length, int dmaBufFd) {
        return memoryManager().gpu(new GpuRange(requireNonNull(runtime, "runtime"), number, address, dmaBufFd), length);
    }

    /** Returns a group of endpoints that share these, on one of the pollers. Up to 1,024 shared receives are posted. */
    public EndpointGroup endpointGroup(EndpointGroup.Shared... shared) {
        memoryManager();
        return new DefaultEndpointGroup(pollers.next(), Set.copyOf(List.of(shared)));
    }

    /**
     * Binds a datagram endpoint for each subscriber, and emits it on its poller. The address is a {@code verbs} one on
     * a device, or a {@code fabric} one, where the default provider is {@code udp}.
     */
    @CheckReturnValue
    public Mono<DatagramEndpoint> datagramEndpoint(Address address) {
        requireNonNull(address, "address");
        return Mono.defer(() -> DefaultDatagramEndpoint.bind(pollers.next(), pollers.resolver(), address));
    }

    /** Like {@link #datagramEndpoint(Address)}; a bad address fails the {@code Mono}. */
    @CheckReturnValue
    public Mono<DatagramEndpoint> datagramEndpoint(String address) {
        return Mono.defer(() -> datagramEndpoint(Address.parse(address)));
    }

    private MemoryManager memoryManager() {
        if (isDisposed()) {
            throw MemoryErrors.disposed();
        }
        return pollers.memoryManager();
    }

    /**
     * Aborts every connection, stops every listener, closes every region, which writes files back, and ends the
     * pollers. On a thread that may block, the files are written when it returns, however long that takes. It waits
     * five seconds for the rest, and warns if that is not enough. {@link #onDispose()} tells in any case.
     */
    @Override
    public void dispose() {
        pollers.shutdown(recorder::remove);
        if (!Schedulers.isInNonBlockingThread()) {
            awaitEnd();
        }
    }

    private void awaitEnd() {
        pollers.ended().await(DISPOSE_WAIT);
        if (!pollers.ended().isDone()) {
            pollers.memoryManager().writeBack();
            LOG.warn(
                    "An Rdma has not ended {} s after dispose(), and goes on ending by itself. If a thread dump shows"
                            + " a poller that is blocked, move that work off it with publishOn.",
                    DISPOSE_WAIT.toSeconds());
        }
    }

    @Override
    public boolean isDisposed() {
        return pollers.isStopping();
    }

    /** Completes when a dispose has finished; fails if that could not write a file back. */
    @CheckReturnValue
    public Mono<Void> onDispose() {
        return MonoPromise.of(pollers.ended());
    }

    private record Watching(@Nullable MeterRegistry registry, boolean histograms, ObservationRegistry observations) {}

    /** The settings of an {@link Rdma}. Immutable: each method returns a new builder. */
    public static final class Builder {
        private static final int MAX_POLLERS = 256;
        private static final long MIN_BUDGET = 1 << 20;
        private static final int UNPINNED = -1;
        private static final Pattern NAME = Pattern.compile("[A-Za-z0-9._-]{1,40}");
        private static final Builder DEFAULTS = new Builder(
                null,
                new Watching(null, false, ObservationRegistry.NOOP),
                new int[0],
                Duration.ofNanos(100_000),
                DeviceCapabilities.ALL,
                Runtime.getRuntime().maxMemory() / 2);

        private final @Nullable String name;
        private final Watching watching;
        private final int[] cpus;
        private final Duration spin;
        private final DeviceCapabilities deviceCapabilities;
        private final long budget;

        private Builder(
                @Nullable String name,
                Watching watching,
                int[] cpus,
                Duration spin,
                DeviceCapabilities deviceCapabilities,
                long budget) {
            this.budget = budget;
            this.name = name;
            this.watching = watching;
            this.cpus = cpus;
            this.spin = spin;
            this.deviceCapabilities = deviceCapabilities;
        }

        /** Sets the name that its threads and the {@code name} tag of its meters carry. The default is numbered. */
        @CheckReturnValue
        public Builder name(String value) {
            if (!NAME.matcher(value).matches()) {
                throw new InvalidArgumentException("A name is 1 to 40 letters, digits, dots, hyphens or underscores.");
            }
            return new Builder(value, watching, cpus, spin, deviceCapabilities, budget);
        }

        /** Publishes meters there until the {@code Rdma} is disposed. The default is none. */
        @CheckReturnValue
        public Builder meterRegistry(MeterRegistry value) {
            return with(new Watching(requireNonNull(value, "registry"), watching.histograms, watching.observations));
        }

        /**
         * Sets whether the meters include a histogram of each operation's latency, which costs an operation two
         * readings of the clock and a few objects. The default is not to.
         */
        @CheckReturnValue
        public Builder latencyHistograms(boolean value) {
            return with(new Watching(watching.registry, value, watching.observations));
        }

        /**
         * Observes each connect and flush of a connection there, as a child of the observation in the subscriber's
         * {@code Context}. The default is none.
         */
        @CheckReturnValue
        public Builder observationRegistry(ObservationRegistry value) {
            return with(new Watching(watching.registry, watching.histograms, requireNonNull(value, "registry")));
        }

        private Builder with(Watching changed) {
            return new Builder(name, changed, cpus, spin, deviceCapabilities, budget);
        }

        /**
         * Sets how many pollers, none of them pinned, connections are spread over. The default is one, and more for the
         * channels of a Netty event loop group.
         */
        @CheckReturnValue
        public Builder pollers(int count) {
            int[] unpinned = new int[Settings.within("pollers", count, 1, MAX_POLLERS)];
            Arrays.fill(unpinned, UNPINNED);
            return new Builder(name, watching, unpinned, spin, deviceCapabilities, budget);
        }

        /** Starts one poller for each CPU given, pinned to it, in place of {@link #pollers}. */
        @CheckReturnValue
        public Builder pinnedPollers(int... cpuNumbers) {
            Settings.within("The number of pollers", cpuNumbers.length, 1, MAX_POLLERS);
            Arrays.stream(cpuNumbers).forEach(cpu -> Settings.within("A CPU number", cpu, 0, Short.MAX_VALUE));
            return new Builder(name, watching, cpuNumbers.clone(), spin, deviceCapabilities, budget);
        }

        /**
         * Sets how long a poller spins with nothing to do before it sleeps. Zero never spins. The default is 100 µs.
         * While other threads keep its CPU busy, it sleeps at once.
         */
        @CheckReturnValue
        public Builder spinTime(Duration value) {
            if (value.isNegative()) {
                throw new InvalidArgumentException("spinTime cannot be " + value + ". Give zero or more.");
            }
            return new Builder(name, watching, cpus, value, deviceCapabilities, budget);
        }

        /** Never sleeps, which saves waking up and costs a whole CPU for each poller. */
        @CheckReturnValue
        public Builder busySpin() {
            return spinTime(Duration.ofSeconds(Long.MAX_VALUE));
        }

        /**
         * Does without the native form of these operations, as if the transport lacked it: connections emulate them,
         * and endpoints refuse them. For a device on which one misbehaves.
         */
        @CheckReturnValue
        public Builder disableNative(Verb... verbs) {
            DeviceCapabilities more = deviceCapabilities;
            for (Verb verb : verbs) {
                more = more.without(verb);
            }
            return new Builder(name, watching, cpus, spin, more, budget);
        }

        /**
         * Sets the bound on what peers can make it hold: messages that wait, their grants and metadata, and large
         * buffers. Near it senders wait, and at it new connections are refused. From 1 MiB; the default is half of the
         * heap's limit.
         */
        @CheckReturnValue
        public Builder memoryBudget(long bytes) {
            if (bytes < MIN_BUDGET) {
                throw new InvalidArgumentException(
                        "memoryBudget cannot be " + bytes + ". Give " + MIN_BUDGET + " bytes or more.");
            }
            return new Builder(name, watching, cpus, spin, deviceCapabilities, bytes);
        }

        /** Starts the pollers. Where the native library cannot be loaded they are Java threads, and have only TCP. */
        public Rdma build() {
            return new Rdma(this);
        }
    }
}
