package io.reactorrdma.internal.memory.durable;

import io.reactorrdma.internal.jni.Errno;
import io.reactorrdma.internal.jni.NativeLibrary;
import io.reactorrdma.internal.jni.Natives;
import java.io.IOException;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;

/** Persistent memory, mapped from a DAX device. */
public record PmemBackend(long address, long length) implements PersistenceBackend {
    private static final String HOW = " Make one with ndctl create-namespace --mode=devdax; for a file, use Rdma.file.";

    public static PmemBackend open(Path path) {
        NativeLibrary.ensureAvailable("A pmem region");
        long length;
        try {
            length = lengthOf(path);
        } catch (NoSuchFileException e) {
            throw StorageErrors.cannotOpen(path, "there is no such DAX device." + HOW);
        } catch (IOException | NumberFormatException e) {
            throw StorageErrors.cannotOpen(path, e + ". Check its permissions, and that /sys is mounted.");
        }
        long address = Natives.pmemMap(bytesOf(path.toAbsolutePath()), length);
        if (address < 0) {
            throw StorageErrors.cannotOpen(
                    path, Errno.describe(address) + ". It needs an x86-64 processor, and the right to write to it.");
        }
        return new PmemBackend(address, length);
    }

    /** In the encoding that the JVM itself uses for paths. */
    private static byte[] bytesOf(Path path) {
        return path.toString().getBytes(Charset.forName(System.getProperty("sun.jnu.encoding", "UTF-8")));
    }

    private static long lengthOf(Path path) throws IOException {
        long number = (Long) Files.getAttribute(path, "unix:rdev");
        long major = (number >>> 8) & 0xfff;
        long minor = (number & 0xff) | ((number >>> 12) & 0xffffff00L);
        Path device = Path.of("/sys/dev/char/" + major + ":" + minor).toRealPath();
        if (!device.resolve("subsystem").toRealPath().endsWith("dax")) {
            throw new NoSuchFileException(path.toString());
        }
        // The kernel makes DAX devices of volatile memory too.
        if (!device.toString().contains("/ndbus")) {
            throw StorageErrors.cannotOpen(path, "this DAX device is not on persistent memory." + HOW);
        }
        return Long.parseLong(Files.readString(device.resolve("size")).strip());
    }

    @Override
    public void write(long offset, long size) {
        Natives.pmemPersist(address + offset, size);
    }

    @Override
    public void sync() {}

    @Override
    public void close() {
        Natives.memoryDetach(address, length);
    }
}
