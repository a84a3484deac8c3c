package io.reactorrdma.internal.memory;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.error.LimitException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.error.UnsupportedException;
import io.reactorrdma.internal.jni.CapabilityFlags;
import io.reactorrdma.internal.jni.Errno;
import io.reactorrdma.internal.jni.Natives;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.function.LongSupplier;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/** A device and its protection domain, with the registrations made in it. Any thread. */
public final class ProtectionDomain implements NativeMemory.Registry {
    /** A registration that a peer can use. */
    public record Key(long registration, long key) {}

    /** It keeps the memory reachable, and so mapped. */
    private record Registered(NativeMemory memory, long length) {}

    /** What all domains have locked, since the limit is the process's. */
    private static final AtomicLong LOCKED = new AtomicLong();

    private final Transport transport;
    private final String device;
    private final long handle;
    private final int capabilities;
    private final int maxCqDepth;
    private final int maxQueueDepth;
    private final Map<Long, Registered> registrations = new ConcurrentHashMap<>();
    private final AtomicLong registeredBytes = new AtomicLong();

    /** Held for writing only to close, once no poller uses it. */
    private final ReadWriteLock lock = new ReentrantReadWriteLock();

    private boolean closed;
    private volatile boolean gone;

    ProtectionDomain(Transport transport, long table, String device) {
        this(transport, device, limits -> Natives.domainOpen(table, device.getBytes(UTF_8), limits));
    }

    private ProtectionDomain(Transport transport, String device, ToLongFunction<int[]> open) {
        int[] limits = new int[3];
        this.transport = transport;
        this.device = device;
        handle = Errno.check(open.applyAsLong(limits), "open device " + device);
        capabilities = limits[0];
        maxCqDepth = limits[1];
        maxQueueDepth = limits[2];
    }

    public Transport transport() {
        return transport;
    }

    public String device() {
        return device;
    }

    public long handle() {
        return handle;
    }

    @Override
    public boolean pinsMemory() {
        return CapabilityFlags.has(capabilities, CapabilityFlags.PINS_MEMORY);
    }

    /** Returns whether its device has no windows, so that only a connection with a domain of its own can make keys. */
    public boolean forksForKeys() {
        return CapabilityFlags.has(capabilities, CapabilityFlags.FORKS_FOR_KEYS);
    }

    /** Returns whether connections can share a receive queue that may run empty. */
    public boolean sharesReceives() {
        return CapabilityFlags.has(capabilities, CapabilityFlags.SHARES_RECEIVES);
    }

    /** Returns whether a shared receive is gone for good if its message was half way in when the connection ended. */
    public boolean losesReceives() {
        return CapabilityFlags.has(capabilities, CapabilityFlags.LOSES_RECEIVES);
    }

    /** Returns whether it is one connection's own. */
    public boolean isFork() {
        return CapabilityFlags.has(capabilities, CapabilityFlags.KEYS_BY_REGISTRATION);
    }

    /** Returns whether a read fills only memory from {@link #registerKey} that the peer may write to. */
    public boolean readsByWriting() {
        return CapabilityFlags.has(capabilities, CapabilityFlags.READS_BY_WRITING | CapabilityFlags.READ);
    }

    /** Returns whether its device has been removed or reset. */
    boolean isGone() {
        return gone;
    }

    void markGone() {
        gone = true;
    }

    ProtectionDomain fork() {
        return new ProtectionDomain(transport, device, limits -> Natives.domainFork(handle, limits));
    }

    /** In a fork: registers a range with bits of {@link AccessFlags} for its peer. Blocks. */
    public Key registerKey(NativeMemory memory, long address, long length, int rights) {
        lock.readLock().lock(); // Until the key has been read.
        try {
            long registration = register(
                    memory, length, () -> Natives.memoryRegister(handle, address, length, -1, true, 0, 0, rights));
            return new Key(registration, Natives.registrationKey(registration));
        } finally {
            lock.readLock().unlock();
        }
    }

    public int maxCqDepth() {
        return maxCqDepth;
    }

    public int maxQueueDepth() {
        return maxQueueDepth;
    }

    long registeredBytes() {
        return registeredBytes.get();
    }

    @Override
    public long register(NativeMemory memory, long length, int fd, @Nullable GpuRange gpu) {
        long address = memory.address();
        return register(
                memory,
                length,
                () -> gpu == null
                        ? Natives.memoryRegister(handle, address, length, fd, memory.isWritable(), 0, 0, 0)
                        : Natives.memoryRegister(
                                handle,
                                address,
                                length,
                                gpu.dmaBufFd(),
                                true,
                                gpu.runtime().ordinal() + 1,
                                gpu.number(),
                                0));
    }

    private long register(NativeMemory memory, long length, LongSupplier call) {
        lock.readLock().lock();
        try {
            if (closed) {
                throw MemoryErrors.disposed();
            }
            long registration = memory.essential || leavesRoomToConnect(length) ? call.getAsLong() : Errno.ENOMEM;
            if (registration < 0 && memory.isOnGpu()) {
                throw new UnsupportedException("Cannot register a GPU's memory with " + transport + " " + device + ": "
                        + Errno.describe(registration)
                        + ". That takes a verbs device with dma-buf, or a provider with FI_HMEM.");
            }
            if (registration < 0) {
                throw refusal(registration, length);
            }
            registrations.put(registration, new Registered(memory, length));
            count(length);
            return registration;
        } finally {
            lock.readLock().unlock();
        }
    }

    /**
     * Forks lock the same memory over and over, and would leave nothing for the first buffers of the next connection.
     */
    private boolean leavesRoomToConnect(long length) {
        return !isFork() || LOCKED.get() + length <= Natives.lockableBytes() / 8 * 7;
    }

    private void count(long bytes) {
        registeredBytes.addAndGet(bytes);
        LOCKED.addAndGet(pinsMemory() ? bytes : 0);
    }

    private RdmaException refusal(long error, long length) {
        String failure = "Cannot register " + length + " bytes with " + device + ": " + Errno.describe(error) + ". ";
        if (error == Errno.ENOMEM && Natives.memlockLimit() == Long.MAX_VALUE) {
            return new LimitException(failure + "The device or the system has no room for that. Use smaller regions.");
        }
        if (error == Errno.ENOMEM || error == Errno.EPERM || error == Errno.EAGAIN) {
            return new LimitException(failure + "The memlock limit is " + Errno.memlockLimit() + ", and " + LOCKED.get()
                    + " bytes are registered already. " + Errno.MEMLOCK_REMEDY);
        }
        return new UnsupportedException(failure
                + (error == Errno.EFAULT
                        ? "It cannot pin this kind of memory; use memory from Rdma.allocate."
                        : "The kernel log may say more."));
    }

    @Override
    public void deregister(long registration) {
        lock.readLock().lock();
        try {
            Registered removed = registrations.remove(registration);
            if (removed != null) {
                Natives.memoryDeregister(registration);
                count(-removed.length);
                removed.memory.onDeregistered(this, registration);
            }
        } finally {
            lock.readLock().unlock();
        }
    }

    void close() {
        lock.writeLock().lock();
        try {
            if (!closed) {
                closed = true;
                List.copyOf(registrations.keySet()).forEach(this::deregister);
                Natives.domainClose(handle);
            }
        } finally {
            lock.writeLock().unlock();
        }
    }
}
