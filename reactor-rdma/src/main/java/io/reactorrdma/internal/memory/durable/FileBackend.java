package io.reactorrdma.internal.memory.durable;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.AccessDeniedException;
import java.nio.file.Path;
import java.util.Arrays;

/**
 * An ordinary file, which holds the region's bytes and nothing else. A device cannot write to a mapped file, and a full
 * disk under one kills the process. So the region is ordinary memory, which is written back.
 */
public final class FileBackend implements PersistenceBackend {
    private static final int BLOCK = 4096;
    private static final int CHUNK = 256 << 10;
    private static final byte[] ZEROS = new byte[BLOCK];

    /** Memory that starts as zeros, at a multiple of 8. */
    public interface Pages {
        ByteBuffer view(long offset, int length);
    }

    private final LockedFile file;
    private final long size;
    private final Pages memory;

    /** The memory as it was last read or written back. Nothing else can tell which bytes a device has written since. */
    private final Pages settled;

    private final Runnable freeSettled;

    private FileBackend(LockedFile file, long size, Pages memory, Pages settled, Runnable freeSettled) {
        this.file = file;
        this.size = size;
        this.memory = memory;
        this.settled = settled;
        this.freeSettled = freeSettled;
    }

    /** Fills the memory from the file. If this throws, the caller still has to free both. */
    public static FileBackend open(Path path, long size, Pages memory, Pages settled, Runnable freeSettled) {
        try {
            FileBackend backend = new FileBackend(LockedFile.open(path, size), size, memory, settled, freeSettled);
            backend.load();
            return backend;
        } catch (IOException e) {
            String cause = e instanceof AccessDeniedException ? "Permission denied" : String.valueOf(e.getMessage());
            throw StorageErrors.cannotOpen(
                    path, cause.replaceAll("\\p{Cc}", "?") + ". Check the path, its permissions and the disk.");
        }
    }

    private void load() throws IOException {
        try {
            byte[] chunk = new byte[(int) Math.min(size, CHUNK)];
            for (long offset = 0; offset < size; offset += CHUNK) {
                int length = (int) Math.min(size - offset, CHUNK);
                file.read(offset, chunk, 0, length);
                memory.view(offset, length).put(0, chunk, 0, length);
                ByteBuffer copy = settled.view(offset, length);
                for (int at = 0; at < length; at += BLOCK) {
                    // A block of zeros is left as it is, and so takes no memory.
                    int part = Math.min(length - at, BLOCK);
                    if (!Arrays.equals(chunk, at, at + part, ZEROS, 0, part)) {
                        copy.put(at, chunk, at, part);
                    }
                }
            }
        } catch (IOException | OutOfMemoryError e) {
            file.close();
            throw e;
        }
    }

    @Override
    public void write(long offset, long length) throws IOException {
        // Whole words, so that a range that ends inside one cannot leave half of it in the file.
        long from = offset & -Long.BYTES;
        long to = Math.min(size, (offset + length + Long.BYTES - 1) & -Long.BYTES);
        Chunk chunk = new Chunk((int) Math.min(to - from, CHUNK));
        for (long at = from, part; at < to; at += part) {
            part = Math.min(to - at, CHUNK - at % CHUNK);
            chunk.writeChanges(at, (int) part);
        }
    }

    /** Room to compare a part of the memory with what is settled, and with the file. */
    private final class Chunk {
        private final byte[] now;
        private final byte[] before;
        private final byte[] inFile;

        Chunk(int capacity) {
            now = new byte[capacity];
            before = new byte[capacity];
            inFile = new byte[capacity];
        }

        void writeChanges(long offset, int length) throws IOException {
            snapshot(memory.view(offset, length));
            settled.view(offset, length).get(0, before, 0, length);
            int run = 0; // where the run of changed blocks began
            for (int at = 0, end; at < length; at = end) {
                end = Math.min(length, at + BLOCK - (int) ((offset + at) % BLOCK));
                if (Arrays.equals(now, at, end, before, at, end)) {
                    merge(offset, run, at);
                    run = end;
                }
            }
            merge(offset, run, length);
        }

        /** A bulk copy may go byte by byte, and so catch half of an atomic write. */
        private void snapshot(ByteBuffer live) {
            ByteBuffer copy = ByteBuffer.wrap(now).order(live.order());
            int at = 0;
            for (; at + Long.BYTES <= live.capacity(); at += Long.BYTES) {
                copy.putLong(at, live.getLong(at));
            }
            live.get(at, now, at, live.capacity() - at);
        }

        /** Puts the bytes that have changed over what the file has now, in one write, which tears no word. */
        private void merge(long offset, int from, int to) throws IOException {
            if (from == to) {
                return;
            }
            file.read(offset + from, inFile, from, to - from);
            boolean othersHaveWritten = !Arrays.equals(inFile, from, to, before, from, to);
            for (int at = from; othersHaveWritten && at < to; at++) {
                inFile[at] = now[at] == before[at] ? inFile[at] : now[at];
            }
            file.write(offset + from, othersHaveWritten ? inFile : now, from, to - from);
            settled.view(offset + from, to - from).put(0, now, from, to - from);
        }
    }

    @Override
    public void sync() throws IOException {
        file.sync();
    }

    @Override
    public void close() throws IOException {
        freeSettled.run();
        file.close();
    }
}
