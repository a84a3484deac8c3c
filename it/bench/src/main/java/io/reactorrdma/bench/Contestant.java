package io.reactorrdma.bench;

import io.reactorrdma.bench.worker.Sample;
import java.time.Duration;
import java.util.OptionalInt;

/** Something that can be measured. Between measurements it uses no CPU. */
interface Contestant {
    String name();

    Sample measure(Duration duration);

    /** Returns the bytes of one of its operations, unless that is as the work says. */
    default OptionalInt size() {
        return OptionalInt.empty();
    }

    /** Returns whether it has a compiler to warm up. */
    default boolean warmsUp() {
        return false;
    }

    /** Ends its processes. A later measurement starts new ones. */
    default void stop() {}
}
