package io.reactorrdma.internal.endpoint;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.internal.jni.EndpointLimits;
import io.reactorrdma.internal.jni.WorkRecords;
import io.reactorrdma.internal.memory.RegionSlice;
import io.reactorrdma.internal.memory.RegisteredBuffer;
import io.reactorrdma.internal.transport.ChannelContext;
import io.reactorrdma.internal.transport.Operation;
import io.reactorrdma.internal.transport.WindowBinder;
import io.reactorrdma.internal.transport.WorkRequest;
import io.reactorrdma.internal.transport.queuepair.WorkQueues;
import io.reactorrdma.memory.Slice;
import java.util.List;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/** An endpoint's queues on a native queue pair. */
record NativeQueues(ChannelContext context, WorkQueues queues, WindowBinder binder, Executor worker)
        implements EndpointQueues {
    /** No datagram is longer, so no more of a slice is posted for one. */
    private static final int MAX_DATAGRAM = 1 << 16;

    @Override
    public EndpointLimits limits() {
        return queues.limits();
    }

    @Override
    public int operationsInFlight() {
        return queues.operationsInFlight();
    }

    @Override
    public boolean hasRoomForOperation() {
        return queues.hasRoomForOperation();
    }

    @Override
    public Posting postingOf(List<WorkRequestSpec> requests, boolean areDatagrams) {
        return new RecordPosting(requests, areDatagrams);
    }

    /** Turns requests into work records. */
    private final class RecordPosting implements Posting {
        private final List<WorkRequestSpec> requests;
        private final boolean areDatagrams;
        private final @Nullable ReadSinkRegistration sinks;

        RecordPosting(List<WorkRequestSpec> requests, boolean areDatagrams) {
            this.requests = requests;
            this.areDatagrams = areDatagrams;
            sinks = ReadSinkRegistration.of(context, worker, queues.domain(), requests);
        }

        @Override
        public boolean open() {
            if (sinks != null && !sinks.open()) {
                return false;
            }
            for (WorkRequestSpec request : requests) {
                for (Slice slice : request.slices()) {
                    if (!request.has(WorkRequestSpec.INLINE)
                            && !fillsSink(request)
                            && registrationOf(request, (RegionSlice) slice) == 0) {
                        return false;
                    }
                }
            }
            return true;
        }

        private boolean fillsSink(WorkRequestSpec request) {
            return sinks != null && request.verb() == Verb.READ;
        }

        private long registrationOf(WorkRequestSpec request, RegionSlice slice) {
            if (fillsSink(request)) {
                return requireNonNull(sinks).registrationOf(slice);
            }
            return request.has(WorkRequestSpec.INLINE) ? 0 : queues.registration(slice.memory());
        }

        @Override
        public WorkRequest post(Operation owner, WorkRequestSpec request, long peer) {
            // A datagram's header goes before the slice, and a spare byte after it shows one that was cut.
            boolean framed = request.verb() == Verb.RECEIVE && areDatagrams;
            int header = queues.limits().headerLength();
            RegisteredBuffer own =
                    request.returnsWord() || framed ? queues.buffers().acquire(header + Long.BYTES) : null;
            WorkRequest work = queues.post(owner, request.verb(), framed ? header : (int) request.length(), own);
            WorkRecords record = queues.record();
            for (Slice slice : request.slices()) {
                RegionSlice local = (RegionSlice) slice;
                long room = framed ? Math.min(local.length(), MAX_DATAGRAM) : local.length();
                record.segment(local.address(), room, registrationOf(request, local));
            }
            if (framed) {
                record.segment(requireNonNull(own).address + header, 1, own.registration);
            }
            record.remote(request.address(), request.key());
            record.operands(request.operand(), request.compare());
            record.peer(peer);
            if (request.has(WorkRequestSpec.IMMEDIATE)) {
                record.immediate((int) request.operand());
            }
            record.flag((request.has(WorkRequestSpec.PERSISTENT) ? WorkRecords.PERSISTENT : 0)
                    | (request.has(WorkRequestSpec.WHOLE_REGION) ? WorkRecords.WHOLE_REGION : 0)
                    | (request.has(WorkRequestSpec.INLINE) ? WorkRecords.INLINE : 0));
            return work;
        }

        @Override
        public boolean mustClose() {
            return sinks != null;
        }

        @Override
        public boolean close() {
            return sinks == null || sinks.close();
        }
    }
}
