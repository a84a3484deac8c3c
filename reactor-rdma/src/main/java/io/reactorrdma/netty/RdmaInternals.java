package io.reactorrdma.netty;

import io.reactorrdma.Rdma;
import io.reactorrdma.internal.bootstrap.PollerGroup;
import io.reactorrdma.internal.metrics.MicrometerRecorder;
import io.reactorrdma.internal.reactive.Recorder;
import java.lang.invoke.MethodHandles;

/** The parts of an {@link Rdma} that no public method gives out. */
record RdmaInternals(PollerGroup pollers, Recorder recorder) {
    static RdmaInternals of(Rdma rdma) {
        try {
            MethodHandles.Lookup lookup = MethodHandles.privateLookupIn(Rdma.class, MethodHandles.lookup());
            return new RdmaInternals(
                    (PollerGroup) lookup.findVarHandle(Rdma.class, "pollers", PollerGroup.class)
                            .get(rdma),
                    (Recorder) lookup.findVarHandle(Rdma.class, "recorder", MicrometerRecorder.class)
                            .get(rdma));
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("Rdma lacks a field", e);
        }
    }
}
