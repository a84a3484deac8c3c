package io.reactorrdma.internal.jni;

import java.io.FileDescriptor;
import java.nio.ByteBuffer;
import java.nio.channels.Selector;
import org.jspecify.annotations.Nullable;

/**
 * The native methods. Handles are addresses; a method that makes one returns it, or a negative errno. What the
 * transport functions do, and on which thread, is in native/include/rr_transport.h.
 */
public final class Natives {
    /** Equals RR_ABI. */
    static final int ABI = 12;

    private Natives() {}

    static native int abi();

    static native String errorName(int error);

    public static native long memoryAllocate(long length, boolean shareable, int[] fd);

    /** Maps zeros, which take no memory until they are written. */
    public static native long memoryReserve(long length);

    public static native void memoryRelease(long address, long length, int fd);

    /** Puts zeros where a file was mapped. */
    public static native void memoryDetach(long address, long length);

    public static native void memoryUnmap(long address, long length);

    public static native ByteBuffer bufferAt(long address, int length);

    public static native long bufferAddress(ByteBuffer buffer);

    /** Returns whether touching a range would fault. A kernel before 5.14 cannot tell, and says no. */
    public static native boolean memoryFaults(long address, long length, boolean writes);

    /** Returns the limit in bytes, or {@link Long#MAX_VALUE}. */
    public static native long memlockLimit();

    /** The same, but no limit for a process that has CAP_IPC_LOCK. */
    public static native long lockableBytes();

    public static native long memoryRegister(
            long domain, long address, long length, int fd, boolean writable, int gpu, int gpuNumber, int remoteRights);

    public static native long registrationKey(long registration);

    public static native void memoryDeregister(long registration);

    public static native int fileLock(FileDescriptor file, long position, boolean locks);

    public static native int fileDescriptor(FileDescriptor file);

    /** Maps a file for reading, and returns the address. */
    public static native long fileMap(int fd, long length);

    /** Reads what needs no disk, to an index of the array or else to an address. Returns how much, or an error. */
    public static native int fileReadCached(int fd, long position, byte @Nullable [] array, long target, int length);

    public static native void fileDropCache(FileDescriptor file);

    public static native int fileSync(FileDescriptor file);

    public static native long pmemMap(byte[] path, long length);

    public static native void pmemPersist(long address, long length);

    /** Returns once the new thread is attached to the JVM. */
    public static native int threadStart(Runnable body, byte[] name, int cpu);

    public static native long pollerOpen();

    public static native ByteBuffer pollerRecords(long poller);

    public static native long pollerOpenChannel(long poller, long transport);

    /** Has the sockets of a selector end the poller's sleep too. */
    public static native int pollerWatch(long poller, Selector selector);

    public static native long pollerOpenCq(long poller, long domain, int depth);

    public static native void pollerCloseCq(long poller, long cq);

    public static native void pollerPost(long poller, int count);

    public static native int pollerPoll(long poller, int workCount, int wait);

    public static native boolean pollerNextEvent(long poller);

    public static native void pollerWake(long poller);

    public static native void pollerClose(long poller);

    static native long transportShm();

    /** Sets a variable of the process, from NAME=value, unless it is set. */
    static native int environmentDefault(byte[] setting, int nameLength);

    static native long transportLoad(byte[] path, byte[] reason);

    static native int transportProbe(long transport);

    static native int transportEvent(long transport, ByteBuffer event, int timeoutMillis);

    /** Fills in a struct rr_survey. */
    static native int transportDescribe(long transport, ByteBuffer survey);

    public static native int transportPrepare(
            long transport, byte[] host, int port, byte[] provider, int kind, boolean listens);

    /** Fills in the capabilities, the deepest completion queue and the deepest work queue. */
    public static native long domainOpen(long transport, byte[] device, int[] limits);

    public static native long domainFork(long parent, int[] limits);

    public static native void domainClose(long domain);

    public static native long listenerOpen(
            long channel, byte[] host, int port, byte[] provider, int kind, byte[] path, long id);

    public static native int listenerPort(long listener);

    public static native void listenerClose(long listener);

    public static native long endpointResolve(
            long channel, byte[] host, int port, byte[] provider, int kind, byte[] path, long id, int timeoutMillis);

    public static native int endpointCreate(
            long channel, byte[] host, int port, byte[] provider, int kind, long id, ByteBuffer event);

    public static native long peerFind(long endpoint, byte[] host, int port, long ticket, int timeoutMillis);

    public static native long peerOfSender(long endpoint, long source, byte[] header);

    public static native int endpointCheckKey(long endpoint, long key);

    public static native int endpointAdopt(long endpoint, long channel, long id);

    public static native int endpointOpen(
            long endpoint, long domain, long cq, long receiveQueue, int sendDepth, int receiveDepth, int masked);

    /** Fills in the capabilities, and the limits that follow them in struct rr_endpoint. */
    static native void endpointLimits(long endpoint, long[] limits);

    public static native int endpointConnect(long endpoint, byte[] privateData);

    public static native int endpointAccept(long endpoint, byte[] privateData);

    public static native int endpointReject(long endpoint, byte[] privateData);

    public static native int endpointStop(long endpoint);

    public static native void endpointClose(long endpoint);

    public static native long windowOpen(long endpoint, long registration, long address, long length, int access);

    public static native long windowAddress(long window);

    public static native long windowKey(long window);

    public static native void windowClose(long endpoint, long window);

    // These four are in native/transport/shm/packet_rings.h.

    public static native long shmTakeRings(long endpoint);

    public static native int shmSide(long endpoint);

    public static native void shmWakePeer(long endpoint);

    public static native void shmTrim(long endpoint);
}
