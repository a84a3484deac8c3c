package io.reactorrdma.it.support;

import java.nio.file.Path;
import java.util.List;

/** The cards that {@code it/c/card.c} can stand in for, each with a version of rdma-core. */
public final class Cards {
    public static final List<String> ALL =
            List.of("broadcom-44", "broadcom-56", "e810-39", "erdma-44", "connectx-39", "connectx-44");

    /** The property that names the compiled file. */
    public static final String SHIM = "it.cardShim";

    private Cards() {}

    public static Path compile(Path folder) {
        return Prerequisites.compiled(folder, "card", "-shared", "-fPIC", "-libverbs");
    }

    /** Returns the variables with which a process sees Soft-RoCE as that card. */
    public static List<String> environment(Path shim, String card) {
        return List.of("LD_PRELOAD=" + shim, "CARD=" + card);
    }
}
