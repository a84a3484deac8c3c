package io.reactorrdma.internal.memory.durable;

import io.reactorrdma.error.RdmaException;
import io.reactorrdma.error.StorageException;
import java.nio.file.Path;

/** The failure of opening a file or a device. */
final class StorageErrors {
    private StorageErrors() {}

    static StorageException cannotOpen(Path path, String why) {
        return new StorageException(
                "Cannot open " + GroupCommitter.nameOf(path) + " as a region: " + why,
                RdmaException.Outcome.NOT_PERFORMED);
    }
}
