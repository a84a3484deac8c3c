package io.reactorrdma.internal.memory;

import io.reactorrdma.error.StorageException;
import io.reactorrdma.internal.loop.VoidPromise;
import io.reactorrdma.internal.memory.durable.GroupCommitter;
import org.jspecify.annotations.Nullable;

/** What must be freed of a region. It can outlive a region that was forgotten, and so does not keep that reachable. */
final class RegionResources {
    private final NativeMemory memory;
    private final @Nullable GroupCommitter committer;
    private final VoidPromise freed = new VoidPromise();
    private boolean released;

    RegionResources(NativeMemory memory, @Nullable GroupCommitter committer) {
        this.memory = memory;
        this.committer = committer;
    }

    NativeMemory memory() {
        return memory;
    }

    @Nullable
    GroupCommitter committer() {
        return committer;
    }

    VoidPromise freed() {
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
            error = committer == null ? null : committer.close();
            memory.release();
        }
        then.run();
        freed.complete(error);
    }
}
