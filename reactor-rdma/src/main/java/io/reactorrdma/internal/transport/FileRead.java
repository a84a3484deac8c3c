package io.reactorrdma.internal.transport;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.memory.ReadOnlyFile;
import io.reactorrdma.internal.memory.RegionSlice;
import java.nio.ByteBuffer;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A range of a read-only file that another thread reads, because that may take its disk. Event loop only. */
public final class FileRead {
    private final ReadOnlyFile file;
    private final long position;
    private final int length;

    // Published by the task that sets isDone.
    private @Nullable ByteBuffer bytes;
    private @Nullable RdmaException failure;
    private boolean isDone;

    public FileRead(RegionSlice slice, long offset, int length) {
        file = requireNonNull(slice.memory().file());
        position = slice.start() + offset;
        this.length = length;
    }

    /** Reads them all as one job. A round of progress follows. */
    public static void start(ChannelContext context, List<FileRead> reads) {
        reads.get(0).file.readers().execute(() -> {
            reads.forEach(FileRead::perform);
            context.execute(() -> reads.forEach(read -> read.isDone = true));
        });
    }

    private void perform() {
        try {
            bytes = file.read(position, length);
        } catch (Throwable e) {
            failure = ChannelErrors.ofWorker(e);
        }
    }

    public boolean isDone() {
        return isDone;
    }

    /** Once it is done: returns the bytes, or throws why they could not be read. */
    public ByteBuffer bytes() {
        if (failure != null) {
            throw failure;
        }
        return requireNonNull(bytes);
    }
}
