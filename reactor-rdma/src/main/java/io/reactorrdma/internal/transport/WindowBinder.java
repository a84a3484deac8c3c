package io.reactorrdma.internal.transport;

import io.reactorrdma.internal.memory.AccessFlags;
import io.reactorrdma.internal.memory.NativeMemory;
import io.reactorrdma.internal.memory.RegionSlice;
import java.util.List;

/** The owner's half of {@link RemoteMemory}: it makes keys with which the peer reaches our memory. Event loop only. */
public interface WindowBinder {
    /** Any thread. */
    TransportCapabilities capabilities();

    /** Returns whether a peer could reach this memory through a memory window. */
    boolean canBind(NativeMemory memory);

    /** Returns whether this is the one device whose atomics the slice's region takes, making it so if none is. */
    boolean claimAtomics(RegionSlice slice);

    /** Returns keys, yet to be opened, to ranges of a slice. {@code rights} are bits of {@link AccessFlags}. */
    RemoteKeys keys(RegionSlice slice, List<RemoteKeys.Range> ranges, int rights);
}
