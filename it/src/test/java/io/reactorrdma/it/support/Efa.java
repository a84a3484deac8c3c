package io.reactorrdma.it.support;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** Sets up {@code it/c/efa_device}. */
public final class Efa {
    private Efa() {}

    /** Returns the variables with which processes share a device that lives in this folder. */
    public static List<String> environment(Path folder) throws IOException {
        Path sysfs = folder.resolve("sys");
        Path card = Files.createDirectories(sysfs.resolve("pci/0000:00:06.0"));
        Files.createSymbolicLink(card.resolve("driver"), Files.createDirectories(sysfs.resolve("drivers/efa")));
        Files.createSymbolicLink(
                Files.createDirectories(sysfs.resolve("class/infiniband/efa_0")).resolve("device"), card);
        Files.writeString(
                Files.createDirectories(sysfs.resolve("class/infiniband_verbs")).resolve("abi_version"), "6");
        return List.of(
                "LD_PRELOAD=" + Prerequisites.compiled(folder, "efa_device", "-shared", "-fPIC"),
                "SYSFS_PATH=" + sysfs,
                "EFA_DEVICE=" + folder.resolve("device"),
                "EFA_WRITES=" + folder.resolve("writes"),
                "FI_PROVIDER=efa");
    }
}
