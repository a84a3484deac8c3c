package io.reactorrdma.bench;

import io.reactorrdma.bench.worker.Sample;
import java.time.Duration;

/** Something that can be measured. Between measurements it uses no CPU. */
interface Contestant {
    String name();

    Sample measure(Duration duration);

    /** Returns whether it has a compiler to warm up. */
    default boolean warmsUp() {
        return false;
    }

    /** Ends its processes. A later measurement starts new ones. */
    default void stop() {}
}
