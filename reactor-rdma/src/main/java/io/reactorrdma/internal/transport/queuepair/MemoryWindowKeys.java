package io.reactorrdma.internal.transport.queuepair;

import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.internal.jni.Errno;
import io.reactorrdma.internal.jni.Natives;
import io.reactorrdma.internal.memory.NativeMemory;
import io.reactorrdma.internal.transport.Operation;
import io.reactorrdma.internal.transport.RemoteKeys;
import java.util.Arrays;
import java.util.List;

/** Keys that are memory windows, bound and invalidated through the send queue. */
final class MemoryWindowKeys implements RemoteKeys {
    private final WorkQueues queues;
    private final NativeMemory memory;
    private final List<Range> ranges;
    private final int rights;
    private final long[] windows;
    private int bound;
    private int invalidated;

    MemoryWindowKeys(WorkQueues queues, NativeMemory memory, List<Range> ranges, int rights) {
        this.queues = queues;
        this.memory = memory;
        this.ranges = ranges;
        this.rights = rights;
        windows = new long[ranges.size()];
    }

    @Override
    public boolean open(Operation operation) {
        long registration = queues.registration(memory);
        if (registration == 0) {
            return false;
        }
        for (int i = 0; i < windows.length && windows[i] == 0; i++) {
            Range range = ranges.get(i);
            windows[i] = Errno.check(
                    Natives.windowOpen(queues.endpoint(), registration, range.address(), range.length(), rights),
                    "create a memory window");
        }
        bound = post(operation, Verb.EXPOSE, bound);
        return bound == windows.length;
    }

    @Override
    public boolean invalidate(Operation operation) {
        invalidated = post(operation, Verb.REVOKE, invalidated);
        return invalidated == windows.length;
    }

    private int post(Operation operation, Verb verb, int from) {
        int next = from;
        for (; next < windows.length && queues.hasRoomForOperation(); next++) {
            queues.post(operation, verb, 0, null);
            queues.record().operands(windows[next], 0);
        }
        return next;
    }

    @Override
    public void close() {
        Arrays.stream(windows)
                .filter(window -> window != 0)
                .forEach(window -> Natives.windowClose(queues.endpoint(), window));
    }

    @Override
    public long address(int index) {
        return Natives.windowAddress(windows[index]);
    }

    @Override
    public long key(int index) {
        return Natives.windowKey(windows[index]);
    }

    /** A verbs device begins nothing that follows a bind in its queue until that is done. */
    @Override
    public boolean precedePackets() {
        return queues.domain().transport() == Transport.VERBS;
    }
}
