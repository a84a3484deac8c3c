package io.reactorrdma.internal.endpoint;

import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.error.UnsupportedException;
import io.reactorrdma.internal.jni.EndpointLimits;
import io.reactorrdma.internal.memory.RegionSlice;
import io.reactorrdma.internal.transport.Operation;
import io.reactorrdma.internal.transport.WindowBinder;
import io.reactorrdma.internal.transport.WorkRequest;
import io.reactorrdma.internal.transport.tcp.TcpReceiveQueue;
import io.reactorrdma.internal.transport.tcp.TcpSendQueue;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/** An endpoint's queues on a socket, which needs nothing registered. */
record SocketQueues(EndpointLimits limits, WindowBinder binder, TcpSendQueue sends, TcpReceiveQueue receives)
        implements EndpointQueues, EndpointQueues.Posting {
    @Override
    public int operationsInFlight() {
        return sends.size();
    }

    @Override
    public boolean hasRoomForOperation() {
        return sends.hasRoom();
    }

    @Override
    public Posting postingOf(List<WorkRequestSpec> requests, boolean areDatagrams) {
        if (requests.stream()
                .flatMap(request -> request.slices().stream())
                .anyMatch(slice -> ((RegionSlice) slice).memory().isOnGpu())) {
            throw new UnsupportedException(
                    "A socket cannot reach a GPU's memory. That takes a verbs device with dma-buf,"
                            + " or a provider with FI_HMEM.");
        }
        return this;
    }

    @Override
    public @Nullable WorkRequest post(Operation owner, WorkRequestSpec request, long peer) {
        if ((request.verb() == Verb.SEND || request.verb() == Verb.WRITE_WITH_IMMEDIATE) && !sends.hasCredit()) {
            return null;
        }
        ByteBuffer[] segments = request.slices().stream()
                .map(RegionSlice.class::cast)
                .map(slice -> slice.memory().view(slice.start(), (int) slice.length()))
                .toArray(ByteBuffer[]::new);
        OptionalInt immediate =
                request.has(WorkRequestSpec.IMMEDIATE) ? OptionalInt.of((int) request.operand()) : OptionalInt.empty();
        return switch (request.verb()) {
            case RECEIVE -> receives.post(owner, segments);
            case SEND -> sends.send(owner, segments, immediate);
            case READ -> sends.read(owner, segments, request.address(), request.key());
            default -> sends.write(owner, segments, immediate, request.address(), request.key());
        };
    }
}
