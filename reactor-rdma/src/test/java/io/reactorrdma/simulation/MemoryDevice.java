package io.reactorrdma.simulation;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.internal.memory.AccessFlags;
import io.reactorrdma.internal.memory.NativeMemory;
import io.reactorrdma.internal.memory.RegionSlice;
import io.reactorrdma.internal.transport.Operation;
import io.reactorrdma.internal.transport.RemoteKeys;
import io.reactorrdma.internal.transport.RemoteMemory;
import io.reactorrdma.internal.transport.RmaOp;
import io.reactorrdma.internal.transport.TransportCapabilities;
import io.reactorrdma.internal.transport.WorkRequest;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;

/** One-sided operations in memory. Like a card it checks every key, and it reports any misuse by the protocol. */
final class MemoryDevice implements RemoteMemory {
    /** Its transport. */
    interface Port {
        /** Puts work on the wire, which runs with the peer's device when it arrives. */
        void post(Verb verb, Consumer<MemoryDevice> atPeer);

        void complete(Runnable completion);

        void notifyListener(int immediate);

        void step();
    }

    private record BoundWindow(NativeMemory memory, RemoteKeys.Range range, int rights) {}

    private static final class Work extends WorkRequest {
        final Operation owner;
        ByteBuffer data;
        boolean done;

        Work(Operation owner, Verb verb, int length) {
            this.owner = owner;
            set(verb, length);
        }
    }

    private final Profile profile;
    private final Port port;
    private final Consumer<String> onMisuse;
    private final Map<Long, BoundWindow> windows = new HashMap<>();
    private final ArrayDeque<Work> inFlight = new ArrayDeque<>();
    private long lastKey;

    MemoryDevice(Profile profile, Port port, Consumer<String> onMisuse) {
        this.profile = profile;
        this.port = port;
        this.onMisuse = onMisuse;
    }

    @Override
    public WorkRequest post(Operation owner, RmaOp op, Verb verb, long position, long length, long address, long key) {
        if (!hasRoom() || !capabilities().verbs().isNative(verb)) {
            onMisuse.accept(verb + " was posted with no room, or to a device that lacks it");
        }
        Work work = new Work(owner, verb, verb == Verb.FLUSH ? 0 : (int) length);
        port.post(verb, theirs -> {
            BoundWindow window = theirs.windows.get(key);
            if (window == null
                    || (window.rights & rightFor(verb)) == 0
                    || address < window.range.address()
                    || address + length > window.range.address() + window.range.length()) {
                onMisuse.accept(verb + " used a dead key, or more than a key allows");
                return;
            }
            perform(work, op, position, window.memory.buffer(0), (int) (address - window.memory.address()));
            if (verb == Verb.WRITE_WITH_IMMEDIATE && position + length == op.length()) {
                theirs.port.notifyListener(op.immediate());
            }
            finish(work);
        });
        return begin(work);
    }

    private static int rightFor(Verb verb) {
        return switch (verb) {
            case READ -> AccessFlags.READ;
            case FETCH_AND_ADD, COMPARE_AND_SWAP -> AccessFlags.ATOMIC;
            case FLUSH -> AccessFlags.FLUSH;
            default -> AccessFlags.WRITE;
        };
    }

    private static void perform(Work work, RmaOp op, long position, ByteBuffer memory, int index) {
        switch (work.verb()) {
            case READ -> {
                if (op.local() == null) {
                    work.data = copy(memory, index, work.length());
                } else {
                    op.local().memory().copyFrom(op.local().start() + position, memory, index, work.length());
                }
            }
            case FETCH_AND_ADD, COMPARE_AND_SWAP -> {
                work.data = copy(memory, index, Long.BYTES);
                long old = memory.getLong(index);
                memory.putLong(
                        index,
                        work.verb() == Verb.FETCH_AND_ADD
                                ? old + op.operand()
                                : old == op.compare() ? op.operand() : old);
            }
            case ATOMIC_WRITE -> memory.putLong(index, op.operand());
            case FLUSH -> {}
            default -> op.copyTo(position, memory, index, work.length());
        }
    }

    private static ByteBuffer copy(ByteBuffer memory, int index, int length) {
        return ByteBuffer.allocate(length).order(LITTLE_ENDIAN).put(0, memory, index, length);
    }

    private Work begin(Work work) {
        inFlight.add(work);
        work.owner.onWorkPosted(true);
        return work;
    }

    /** Work completes in the order of posting, whatever order it was performed in. */
    private void finish(Work work) {
        port.complete(() -> {
            work.done = true;
            while (!inFlight.isEmpty() && inFlight.element().done) {
                Work oldest = inFlight.remove();
                if (oldest.data != null) {
                    oldest.owner.onData(oldest, 0, oldest.data, 0, oldest.length());
                }
                oldest.owner.onWorkCompleted(oldest);
                oldest.owner.afterWork();
            }
        });
    }

    @Override
    public RemoteKeys keys(RegionSlice slice, List<RemoteKeys.Range> ranges, int rights) {
        long first = lastKey + 1;
        lastKey += ranges.size();
        return new RemoteKeys() {
            @Override
            public boolean open(Operation operation) {
                return change(
                        operation,
                        Verb.EXPOSE,
                        i -> windows.put(key(i), new BoundWindow(slice.memory(), ranges.get(i), rights)));
            }

            @Override
            public boolean invalidate(Operation operation) {
                return change(operation, Verb.REVOKE, i -> windows.remove(key(i)));
            }

            private boolean change(Operation operation, Verb verb, IntConsumer eachWindow) {
                port.step();
                if (!hasRoom()) {
                    return false;
                }
                IntStream.range(0, ranges.size()).forEach(eachWindow);
                finish(begin(new Work(operation, verb, 0)));
                return true;
            }

            @Override
            public void close() {}

            @Override
            public long address(int index) {
                return ranges.get(index).address();
            }

            @Override
            public long key(int index) {
                return first + index;
            }
        };
    }

    @Override
    public TransportCapabilities capabilities() {
        return profile.capabilities();
    }

    @Override
    public boolean canBind(NativeMemory memory) {
        return capabilities().verbs().isNative(Verb.EXPOSE) && !memory.isMappedFile();
    }

    @Override
    public boolean claimAtomics(RegionSlice slice) {
        return false;
    }

    @Override
    public boolean canReach(long key) {
        return true;
    }

    @Override
    public boolean stages(NativeMemory memory, boolean isFilled) {
        return false;
    }

    @Override
    public boolean register(NativeMemory memory) {
        port.step();
        return true;
    }

    @Override
    public boolean hasRoom() {
        return inFlight.size() < profile.depth();
    }

    @Override
    public boolean tryReserve(int bytes) {
        return true;
    }

    @Override
    public void unreserve(int bytes) {}
}
