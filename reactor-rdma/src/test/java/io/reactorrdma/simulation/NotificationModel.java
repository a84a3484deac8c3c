package io.reactorrdma.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/** The immediates of the writes that go one way, numbered in the order of their subscription. */
final class NotificationModel {
    private final List<Outcome<?>> writes = new ArrayList<>();
    private final Outcome<Integer> arrived;

    NotificationModel(Host receiver) {
        arrived = Outcome.of(receiver.connection.notifications());
    }

    Outcome<?> write(IntFunction<Outcome<?>> withImmediate) {
        Outcome<?> write = withImmediate.apply(writes.size());
        writes.add(write);
        return write;
    }

    /** Once both ends have ended. */
    void verify() {
        assertThat(arrived.endings).as("the endings of notifications()").isOne();
        assertThat(arrived.values)
                .as("the notifications")
                .isSorted()
                .doesNotHaveDuplicates()
                .noneMatch(number -> writes.get(number).wasNotPerformed());
        if (arrived.succeeded()) {
            assertThat(IntStream.range(0, writes.size())
                            .filter(number -> writes.get(number).succeeded()))
                    .as("the writes that succeeded")
                    .isSubsetOf(arrived.values);
        }
    }
}
