package io.reactorrdma.internal.protocol.rma;

import static io.reactorrdma.internal.transport.Violations.require;

import io.reactorrdma.internal.loop.VoidPromise;
import io.reactorrdma.internal.memory.RegionSlice;
import io.reactorrdma.internal.memory.durable.GroupCommitter;
import io.reactorrdma.internal.transport.MemoryWindowSet;
import org.jspecify.annotations.Nullable;

/** A grant that we have made and announced. */
public final class LocalGrant {
    final long id;
    final MemoryWindowSet windows;

    private final int rights;
    private final byte[] descriptor;

    /** Whether we have asked the peer to stop using it. The event loop's. */
    boolean revokeSent;

    LocalGrant(long id, MemoryWindowSet windows, int rights, byte[] descriptor) {
        this.id = id;
        this.windows = windows;
        this.rights = rights;
        this.descriptor = descriptor;
    }

    public byte[] descriptor() {
        return descriptor.clone();
    }

    public long length() {
        return windows.slice().length();
    }

    /** See {@link MemoryWindowSet#revoke}. */
    public VoidPromise revoke() {
        return windows.revoke();
    }

    @Nullable
    String storageFailure() {
        GroupCommitter committer = windows.slice().committer();
        return committer == null ? null : committer.failure();
    }

    /** Returns the slice for a request of the peer's, or throws if the grant does not allow it. */
    RegionSlice check(int rightsNeeded, long offset, long length) {
        require((rights & rightsNeeded) == rightsNeeded, "it asked for more than its grant allows");
        require((offset | length) >= 0 && length <= length() - offset, "it reached outside its grant");
        return windows.slice();
    }
}
