package io.reactorrdma.internal.memory.durable;

import io.reactorrdma.error.RdmaException;
import io.reactorrdma.error.StorageException;
import java.nio.file.Path;

/** The failure of opening a file or a device. */
public final class StorageErrors {
    private StorageErrors() {}

    public static StorageException cannotOpen(Path path, String why) {
        return new StorageException(
                "Cannot open " + GroupCommitter.nameOf(path) + " as a region: " + why,
                RdmaException.Outcome.NOT_PERFORMED);
    }
}
