package io.reactorrdma.internal.memory.durable;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.error.StorageException;
import io.reactorrdma.internal.jni.Errno;
import io.reactorrdma.internal.jni.NativeLibrary;
import io.reactorrdma.internal.jni.Natives;
import java.io.File;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.channels.AsynchronousFileChannel;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.Arrays;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * A region's file, locked against other regions. It reads and writes through no channel, since an interrupt would close
 * that. Blocks.
 */
final class LockedFile {
    /**
     * The byte that a process without natives locks. It is past every file's end, as Windows keeps readers out of it.
     */
    private static final long LOCKED_BYTE = Long.MAX_VALUE - 1;

    /** Without natives, merely opening and closing a file again would end its lock. */
    private static final Set<Object> OPEN = ConcurrentHashMap.newKeySet();

    private final Path path;
    private final Object identity;
    private final RandomAccessFile file;

    private LockedFile(Path path, Object identity) throws IOException {
        this.path = path;
        this.identity = identity;
        file = new RandomAccessFile(path.toFile(), "rw");
    }

    /** Opens or creates a file, and lengthens it if it is shorter than {@code length}. */
    static LockedFile open(Path given, long length) throws IOException {
        if (Files.notExists(given)) {
            if (Files.notExists(requireNonNull(given.toAbsolutePath().getParent()))) {
                throw StorageErrors.cannotOpen(given, "its folder does not exist. Create that first.");
            }
            new RandomAccessFile(given.toFile(), "rw").close();
        }
        Path path = given.toRealPath();
        if (!Files.isRegularFile(path)) {
            throw StorageErrors.cannotOpen(given, "it is not an ordinary file. For a DAX device, use Rdma.pmem.");
        }
        Object identity = identityOf(path);
        if (!OPEN.add(identity)) {
            throw taken(given);
        }
        LockedFile opened = null;
        try {
            opened = new LockedFile(path, identity);
            if (!opened.lock()) {
                throw taken(given);
            }
            opened.prepare(length);
            return opened;
        } catch (IOException | RuntimeException e) {
            if (opened == null) {
                OPEN.remove(identity);
            } else {
                opened.close();
            }
            throw e;
        }
    }

    private static Object identityOf(Path path) throws IOException {
        return Objects.requireNonNullElse(
                Files.readAttributes(path, BasicFileAttributes.class).fileKey(), path);
    }

    private static StorageException taken(Path path) {
        return StorageErrors.cannotOpen(
                path, "another region, of this process or another, has it open. Close that first.");
    }

    private boolean lock() throws IOException {
        if (NativeLibrary.isAvailable()) {
            int result = Natives.fileLock(file.getFD(), LOCKED_BYTE, true);
            check(result == Errno.EAGAIN ? 0 : result);
            return result == 0;
        }
        try {
            return file.getChannel().tryLock(LOCKED_BYTE, 1, false) != null;
        } catch (OverlappingFileLockException e) {
            return false;
        }
    }

    private void prepare(long length) throws IOException {
        if (file.length() < length) {
            file.setLength(length);
        }
        file.getFD().sync();
        if (NativeLibrary.isAvailable()) {
            // After a sync has failed, the cache can hold bytes that the disk does not.
            Natives.fileDropCache(file.getFD());
        }
        // Windows can open no folder, and need not sync one.
        if (File.separatorChar == '/') {
            syncFolder();
        }
    }

    private void syncFolder() throws IOException {
        try (AsynchronousFileChannel folder = AsynchronousFileChannel.open(requireNonNull(path.getParent()))) {
            folder.force(true);
        } catch (IOException e) {
            // Nor can some file systems.
            if (!"Invalid argument".equals(e.getMessage())) {
                throw e;
            }
        }
    }

    /** Past the end of the file, it reads zeros. */
    void read(long offset, byte[] target, int index, int length) throws IOException {
        file.seek(offset);
        int done = 0;
        for (int count = 0; count >= 0 && done < length; done += Math.max(0, count)) {
            count = file.read(target, index + done, length - done);
        }
        Arrays.fill(target, index + done, index + length, (byte) 0);
    }

    void write(long offset, byte[] source, int index, int length) throws IOException {
        file.seek(offset);
        file.write(source, index, length);
    }

    /** What is synced to a deleted file is lost all the same, so that fails. */
    void sync() throws IOException {
        if (NativeLibrary.isAvailable()) {
            check(Natives.fileSync(file.getFD()));
            return;
        }
        file.getFD().sync();
        if (Files.notExists(path) || !identityOf(path).equals(identity)) {
            throw new IOException("it was deleted, or moved");
        }
    }

    private static void check(int error) throws IOException {
        if (error < 0) {
            throw new IOException(error == Errno.ENOENT ? "it was deleted" : Errno.describe(error));
        }
    }

    void close() throws IOException {
        try (file) {
            if (NativeLibrary.isAvailable()) {
                // Closing alone would leave it locked while a child between fork and exec holds a copy.
                Natives.fileLock(file.getFD(), LOCKED_BYTE, false);
            }
        } finally {
            OPEN.remove(identity);
        }
    }
}
