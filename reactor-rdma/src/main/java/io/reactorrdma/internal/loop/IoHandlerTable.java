package io.reactorrdma.internal.loop;

import static java.util.Objects.requireNonNull;

import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The handlers of one poller. An id is an index and a generation, so that a stale one finds nobody. Poller only. */
public final class IoHandlerTable {
    private static final int FIRST_CAPACITY = 16;

    private final BitSet used = new BitSet();
    private @Nullable IoHandler[] handlers = new IoHandler[FIRST_CAPACITY];
    private long[] ids = new long[FIRST_CAPACITY];
    private long generation;

    IoHandlerTable() {}

    public long add(IoHandler handler) {
        int index = used.nextClearBit(0);
        if (index == handlers.length) {
            ids = Arrays.copyOf(ids, 2 * index);
            handlers = Arrays.copyOf(handlers, 2 * index);
        }
        used.set(index);
        handlers[index] = handler;
        ids[index] = (++generation << Integer.SIZE) | index;
        return ids[index];
    }

    public void remove(long id) {
        if (find(id) != null) {
            handlers[(int) id] = null;
            used.clear((int) id);
        }
    }

    public @Nullable IoHandler find(long id) {
        return ids[(int) id] == id ? handlers[(int) id] : null;
    }

    void onHeapExhausted() {
        for (int index = used.nextSetBit(0); index >= 0; index = used.nextSetBit(index + 1)) {
            requireNonNull(handlers[index]).onHeapExhausted();
        }
    }

    boolean isEmpty() {
        return used.isEmpty();
    }

    List<IoHandler> all() {
        return used.stream().mapToObj(index -> requireNonNull(handlers[index])).toList();
    }
}
