package io.reactorrdma.internal.memory;

import io.reactorrdma.error.StorageException;
import io.reactorrdma.internal.poller.Latch;
import org.jspecify.annotations.Nullable;

/** What must be freed of a region. It can outlive a region that was forgotten, and so does not keep that reachable. */
final class Resources {
    private final Memory memory;
    private final @Nullable Store store;
    private final Latch freed = new Latch();
    private boolean released;

    Resources(Memory memory, @Nullable Store store) {
        this.memory = memory;
        this.store = store;
    }

    Memory memory() {
        return memory;
    }

    @Nullable
    Store store() {
        return store;
    }

    Latch freed() {
        return freed;
    }

    /** Frees it all, once, and runs {@code then} before anybody hears. Blocks. */
    void free(Runnable then) {
        StorageException error;
        synchronized (this) {
            if (released) {
                return;
            }
            released = true;
            error = store == null ? null : store.close();
            memory.release();
        }
        then.run();
        freed.open(error);
    }
}
