package io.reactorrdma.internal.memory;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.error.LimitException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.error.UnsupportedException;
import io.reactorrdma.internal.jni.Abilities;
import io.reactorrdma.internal.jni.Errno;
import io.reactorrdma.internal.jni.Natives;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import org.jspecify.annotations.Nullable;

/** A device and its protection domain, with the registrations made in it. Any thread. */
public final class Domain {
    private final Transport transport;
    private final String device;
    private final long handle;
    private final int abilities;
    private final int maxCqDepth;
    private final int maxQueueDepth;
    private final Map<Long, Long> registeredLengths = new ConcurrentHashMap<>();
    private final AtomicLong registeredBytes = new AtomicLong();

    /** Held for writing only to close, after the pollers have ended. */
    private final ReadWriteLock lock = new ReentrantReadWriteLock();

    private boolean closed;

    Domain(Transport transport, long table, String device) {
        int[] limits = new int[3];
        this.transport = transport;
        this.device = device;
        handle = Errno.check(Natives.domainOpen(table, device.getBytes(UTF_8), limits), "open device " + device);
        abilities = limits[0];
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

    /** Returns whether registering takes time, and counts against the limit on locked memory. */
    public boolean pinsMemory() {
        return Abilities.has(abilities, Abilities.PINS_MEMORY);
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

    long register(long address, long length, int fd, boolean writable, @Nullable GpuRange gpu) {
        lock.readLock().lock();
        try {
            if (closed) {
                throw Memories.disposed();
            }
            long registration = gpu == null
                    ? Natives.memoryRegister(handle, address, length, fd, writable, 0, 0)
                    : Natives.memoryRegister(
                            handle,
                            address,
                            length,
                            gpu.dmaBufFd(),
                            true,
                            gpu.runtime().ordinal() + 1,
                            gpu.number());
            if (registration < 0 && gpu != null) {
                throw new UnsupportedException("Cannot register a GPU's memory with " + transport + " " + device + ": "
                        + Errno.describe(registration)
                        + ". That takes a verbs device with dma-buf, or a provider with FI_HMEM.");
            }
            if (registration < 0) {
                throw refusal(registration, length);
            }
            registeredLengths.put(registration, length);
            registeredBytes.addAndGet(length);
            return registration;
        } finally {
            lock.readLock().unlock();
        }
    }

    private RdmaException refusal(long error, long length) {
        String failure = "Cannot register " + length + " bytes with " + device + ": " + Errno.describe(error) + ". ";
        if (error == Errno.ENOMEM && Natives.memlockLimit() == Long.MAX_VALUE) {
            return new LimitException(failure + "The device or the system has no room for that. Use smaller regions.");
        }
        if (error == Errno.ENOMEM || error == Errno.EPERM || error == Errno.EAGAIN) {
            return new LimitException(failure + "The memlock limit is " + Errno.memlockLimit() + ", and "
                    + registeredBytes() + " bytes are registered already. " + Errno.MEMLOCK_REMEDY);
        }
        return new UnsupportedException(
                failure + "A device cannot write to a mapped file; use memory from Rdma.allocate.");
    }

    void deregister(long registration) {
        lock.readLock().lock();
        try {
            Long length = registeredLengths.remove(registration);
            if (length != null) {
                Natives.memoryDeregister(registration);
                registeredBytes.addAndGet(-length);
            }
        } finally {
            lock.readLock().unlock();
        }
    }

    void close() {
        lock.writeLock().lock();
        try {
            closed = true;
            List.copyOf(registeredLengths.keySet()).forEach(this::deregister);
            Natives.domainClose(handle);
        } finally {
            lock.writeLock().unlock();
        }
    }
}
