package io.reactorrdma.internal.memory;

import io.reactorrdma.internal.jni.NativeLibrary;
import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.nio.MappedByteBuffer;
import java.util.Arrays;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A range of native memory and its registrations. It checks nothing: callers hold a pin.
 *
 * <p>Java reaches it through buffers that start every GiB and overlap, so that any access of up to a GiB lies within
 * one. The addresses stay mapped until the last of them, and so the last view of any of them, has been collected.
 */
@SuppressWarnings("ReachabilityFenceUsage") // nothing before a fence here can throw and then use the memory
public final class NativeMemory {
    /** The longest access that {@link #buffer} covers. */
    static final int MAX_ACCESS = (1 << 30) - 1;

    private static final int CHUNK_SHIFT = 30;

    /** What memory is registered with. */
    public interface Registry {
        /** Returns whether registering takes time, and counts against the limit on locked memory. */
        boolean pinsMemory();

        long register(NativeMemory memory, long length, int fd, @Nullable GpuRange gpu);

        void deregister(long registration);
    }

    /** Counts the buffers that are reachable. It must not refer to the memory, which refers to them. */
    private static final class LiveBuffers {
        final AtomicInteger count = new AtomicInteger();
        final Runnable unmap;
        volatile Consumer<Runnable> afterLast = Runnable::run;

        LiveBuffers(Runnable unmap) {
            this.unmap = unmap;
        }

        void add(ByteBuffer buffer) {
            count.incrementAndGet();
            Reclaimer.register(buffer, this::remove);
        }

        void remove() {
            if (count.decrementAndGet() == 0) {
                afterLast.accept(unmap);
            }
        }
    }

    private final long address;
    private final long length;
    private final Mapping mapping;
    private final @Nullable GpuRange gpu;
    private final boolean owned;
    private final boolean writable;
    private final boolean mappedFile;
    private final @Nullable ReadOnlyFile file;
    private final @Nullable LoanRegistry loans;
    private final ByteBuffer[] chunks;
    private final LiveBuffers liveBuffers;

    /** Two locks, so that a poller that registers with shm does not wait for a device's registration. */
    private final Object slowLock = new Object();

    private final Object quickLock = new Object();

    private final Map<Registry, Long> registrations = new ConcurrentHashMap<>(2);

    private boolean released;

    /** Whether a connection cannot do without it. Set before it is registered. */
    boolean essential;

    private NativeMemory(Mapping mapping, long length, @Nullable ByteBuffer wrapped) {
        gpu = null;
        this.mapping = mapping;
        this.length = length;
        address = mapping.address();
        file = mapping instanceof Mapping.OfFile ofFile ? ofFile.file() : null;
        owned = wrapped == null && file == null;
        writable = wrapped == null ? owned : !wrapped.isReadOnly();
        mappedFile = wrapped == null ? file != null : isMappedFile(wrapped);
        loans = wrapped == null ? null : new LoanRegistry();
        liveBuffers = new LiveBuffers(mapping::unmap);
        chunks = new ByteBuffer[(int) (length >>> CHUNK_SHIFT) + 1];
        for (int i = 0; i < chunks.length; i++) {
            long start = (long) i << CHUNK_SHIFT;
            chunks[i] = root(start, (int) Math.min(length - start, Integer.MAX_VALUE));
        }
    }

    /** It has no buffers, so no mistake can make a CPU touch it. */
    private NativeMemory(GpuRange gpu, long length) {
        this.gpu = gpu;
        this.length = length;
        address = gpu.address();
        mapping = new Mapping.Borrowed(address, ByteBuffer.allocate(0));
        owned = false;
        writable = true;
        mappedFile = false;
        file = null;
        loans = null;
        liveBuffers = new LiveBuffers(() -> {});
        chunks = new ByteBuffer[0];
    }

    static NativeMemory onGpu(GpuRange gpu, long length) {
        return new NativeMemory(gpu, length);
    }

    public boolean isOnGpu() {
        return gpu != null;
    }

    /** See {@link Mapping#allocate}. */
    static NativeMemory allocate(long length, boolean shareable) {
        return new NativeMemory(Mapping.allocate(length, shareable), length, null);
    }

    /** Takes over a mapping that no peer can share. */
    static NativeMemory mapped(long address, long length) {
        return new NativeMemory(new Mapping.Mapped(address, length, -1), length, null);
    }

    static NativeMemory of(ReadOnlyFile file) {
        return new NativeMemory(Mapping.OfFile.of(file), file.length(), null);
    }

    /** Takes what remains of a direct buffer. */
    static NativeMemory wrap(ByteBuffer buffer) {
        if (isMappedFile(buffer)) {
            // Only the kernel can tell ahead that a copy would fault.
            NativeLibrary.ensureAvailable("Wrapping a mapped file");
        }
        return new NativeMemory(Mapping.of(buffer), buffer.remaining(), buffer);
    }

    /** Every direct buffer is a MappedByteBuffer, and only one that has a file looks at the range to force. */
    private static boolean isMappedFile(ByteBuffer direct) {
        try {
            ((MappedByteBuffer) direct).force(-1, 0);
            return false;
        } catch (IndexOutOfBoundsException e) {
            return true;
        }
    }

    /** Returns a way to its bytes that still works after {@link #abandon}, until it is unmapped. */
    Mapping mapping() {
        return mapping;
    }

    private ByteBuffer root(long offset, int size) {
        ByteBuffer buffer = mapping.view(offset, size);
        liveBuffers.add(buffer);
        Reference.reachabilityFence(this);
        return buffer;
    }

    public long address() {
        return address;
    }

    public long length() {
        return length;
    }

    public boolean isWritable() {
        return writable;
    }

    public boolean isShareable() {
        return mapping.fd() >= 0;
    }

    /** Returns whether touching it can fault, as when the file is truncated. Only the JVM's own copies survive that. */
    public boolean isMappedFile() {
        return mappedFile;
    }

    /** Returns the file through which a poller must read it, if it is of {@code mapReadOnly}. */
    public @Nullable ReadOnlyFile file() {
        return file;
    }

    /** Returns who is using it, if it is a wrapped buffer. */
    public @Nullable LoanRegistry loans() {
        return loans;
    }

    /**
     * Lets go of its buffers. Once no view is left either, {@code last} is given what unmaps it, to run when it is
     * done.
     */
    void abandon(Consumer<Runnable> last) {
        liveBuffers.count.incrementAndGet();
        liveBuffers.afterLast = last;
        Arrays.fill(chunks, ByteBuffer.allocate(0));
        liveBuffers.remove();
    }

    boolean isOwned() {
        return owned;
    }

    /** Returns the buffer in which {@code offset} is at {@link #index}. Use only its absolute methods. */
    public ByteBuffer buffer(long offset) {
        return chunks[(int) (offset >>> CHUNK_SHIFT)];
    }

    public static int index(long offset) {
        return (int) offset & MAX_ACCESS;
    }

    /** Copies up to a GiB into a buffer, whose position does not move. */
    public void copyTo(long offset, ByteBuffer target, int index, int size) {
        target.put(index, buffer(offset), index(offset), size);
    }

    /** Copies up to a GiB out of a buffer, whose position does not move. */
    public void copyFrom(long offset, ByteBuffer source, int index, int size) {
        buffer(offset).put(index(offset), source, index, size);
    }

    public ByteBuffer view(long offset, int size) {
        ByteBuffer chunk = buffer(offset);
        return size <= chunk.capacity() - index(offset) ? chunk.slice(index(offset), size) : root(offset, size);
    }

    /** Returns the handle of the registration with a domain, or 0 if there is none yet. */
    public long registration(Registry domain) {
        Long handle = registrations.get(domain);
        return handle == null ? 0 : handle;
    }

    /** Registers with a domain, unless that is done. On a device this takes time in proportion to the length. */
    public long register(Registry domain) {
        synchronized (domain.pinsMemory() ? slowLock : quickLock) {
            long handle = registration(domain);
            if (handle != 0) {
                return handle;
            }
            if (released) {
                throw MemoryErrors.closed();
            }
            handle = domain.register(this, Math.max(1, length), mapping.fd(), gpu);
            registrations.put(domain, handle);
            return handle;
        }
    }

    void onDeregistered(Registry domain, long handle) {
        registrations.remove(domain, handle);
    }

    /** Deregisters, and frees the pages if they are ours. No device may be using them. */
    void release() {
        synchronized (slowLock) {
            synchronized (quickLock) {
                released = true;
            }
        }
        registrations.forEach(Registry::deregister);
        mapping.release();
        Reference.reachabilityFence(this);
    }
}
