package io.reactorrdma.internal.endpoint;

import io.reactorrdma.error.InvalidStateException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.memory.MemoryManager;
import io.reactorrdma.internal.transport.ChannelContext;
import io.reactorrdma.internal.transport.Counters;
import io.reactorrdma.internal.transport.MemoryExposer;
import io.reactorrdma.internal.transport.OperationQueue;
import io.reactorrdma.internal.transport.PendingOperations;
import io.reactorrdma.internal.transport.TransportEndpoint;
import io.reactorrdma.internal.transport.VerbSet;
import io.reactorrdma.internal.transport.queuepair.PollerContext;
import io.reactorrdma.internal.transport.queuepair.QueuePair;
import io.reactorrdma.internal.transport.queuepair.QueuePairWindowBinder;
import io.reactorrdma.internal.transport.queuepair.WorkQueues;
import io.reactorrdma.internal.transport.tcp.TcpEndpoint;
import io.reactorrdma.internal.transport.tcp.TcpOptions;
import java.util.concurrent.Executor;

/**
 * What the operations of one endpoint work with.
 *
 * @param depth of its send queue, and of its receive queue
 */
record EndpointContext(
        ChannelContext context,
        EndpointQueues queues,
        Counters counters,
        MemoryManager memoryManager,
        int depth,
        OperationQueue receives,
        MemoryExposer exposer,
        OperationQueue sends) {
    static EndpointContext of(TransportEndpoint transport, PollerContext pollerContext, int depth) {
        ChannelContext context = transport.context();
        PendingOperations operations = transport.operations();
        MemoryManager memoryManager = pollerContext.memoryManager();
        EndpointQueues queues = queuesOf(transport, pollerContext);
        return new EndpointContext(
                context,
                queues,
                transport.counters(),
                memoryManager,
                depth,
                operations.newQueue(),
                new MemoryExposer(context, operations, transport.counters(), queues.binder(), memoryManager),
                operations.newQueue());
    }

    private static EndpointQueues queuesOf(TransportEndpoint transport, PollerContext pollerContext) {
        if (transport instanceof TcpEndpoint socket) {
            return new SocketQueues(
                    TcpOptions.limits(pollerContext.deviceCapabilities().disabled()),
                    socket.windows(),
                    socket.sendQueue(),
                    socket.openReceiveQueue());
        }
        WorkQueues queues = ((QueuePair) transport).queues();
        Executor worker = pollerContext.memoryManager().worker();
        return new NativeQueues(
                transport.context(), queues, new QueuePairWindowBinder(transport.context(), queues, worker), worker);
    }

    /** Any thread. */
    VerbSet verbs() {
        return queues.binder().capabilities().verbs();
    }

    void progress() {
        receives.drain();
        exposer.progress();
        if (context.isConnected()) {
            sends.drain();
        }
    }

    /** As verbs does, refuses most things before the endpoint is connected, and everything after it has ended. */
    void checkState(boolean mayPrecedeConnecting) {
        if (!context.isUsable()) {
            throw ended(context.cause());
        }
        if (!mayPrecedeConnecting && !context.isConnected()) {
            throw new InvalidStateException("This endpoint is not connected yet. Wait for connect or accept.");
        }
    }

    static InvalidStateException ended(RdmaException why) {
        return new InvalidStateException("This endpoint has ended. " + why.getMessage());
    }
}
