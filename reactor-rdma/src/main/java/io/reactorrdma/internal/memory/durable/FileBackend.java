package io.reactorrdma.internal.memory.durable;

import io.reactorrdma.error.RdmaException;
import io.reactorrdma.error.StorageException;
import io.reactorrdma.internal.jni.Errno;
import io.reactorrdma.internal.jni.Natives;
import java.io.IOException;
import java.nio.charset.Charset;
import java.nio.file.Path;
import java.util.Objects;

/** An ordinary file, which holds the region's bytes and nothing else. It keeps the mapping reachable. */
public record FileBackend(long handle, long size, Object mapping) implements PersistenceBackend {
    /** Fills the memory from the file. */
    public static FileBackend open(Path path, long address, long size, Object mapping) {
        Path file = real(path);
        Path folder = Objects.requireNonNullElse(file.getParent(), file);
        long result = Natives.fileOpen(bytesOf(file), bytesOf(folder), address, size);
        if (result >= 0) {
            return new FileBackend(result, size, mapping);
        }
        throw cannotOpen(
                path,
                switch ((int) result) {
                    case Errno.EAGAIN -> "another region, of this process or another, has it open. Close that first.";
                    case Errno.ENODEV -> "it is not an ordinary file. For a DAX device, use Rdma.pmem.";
                    case Errno.ENOENT -> "its folder does not exist. Create that first.";
                    default -> Errno.describe(result) + ". Check the path, its permissions and the disk.";
                });
    }

    private static Path real(Path path) {
        try {
            return path.toRealPath();
        } catch (IOException e) {
            return path.toAbsolutePath(); // it is new, or opening it will say what is wrong
        }
    }

    /** In the encoding that the JVM itself uses for paths. */
    static byte[] bytesOf(Path path) {
        return path.toString().getBytes(Charset.forName(System.getProperty("sun.jnu.encoding", "UTF-8")));
    }

    static StorageException cannotOpen(Path path, String why) {
        return new StorageException(
                "Cannot open " + GroupCommitter.nameOf(path) + " as a region: " + why,
                RdmaException.Outcome.NOT_PERFORMED);
    }

    @Override
    public int write(long offset, long length) {
        // Whole words, so that a range that ends inside one cannot leave half of it in the file.
        long from = offset & -Long.BYTES;
        long to = Math.min(size, (offset + length + Long.BYTES - 1) & -Long.BYTES);
        return Natives.fileWrite(handle, from, to - from);
    }

    @Override
    public int sync() {
        return Natives.fileSync(handle);
    }

    @Override
    public void close() {
        Natives.fileClose(handle);
    }
}
