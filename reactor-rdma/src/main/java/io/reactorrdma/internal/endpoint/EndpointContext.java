package io.reactorrdma.internal.endpoint;

import io.reactorrdma.error.InvalidStateException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.memory.MemoryManager;
import io.reactorrdma.internal.transport.ChannelContext;
import io.reactorrdma.internal.transport.Counters;
import io.reactorrdma.internal.transport.MemoryExposer;
import io.reactorrdma.internal.transport.OperationQueue;
import io.reactorrdma.internal.transport.PendingOperations;
import io.reactorrdma.internal.transport.WindowBinder;
import io.reactorrdma.internal.transport.queuepair.QueuePair;
import io.reactorrdma.internal.transport.queuepair.QueuePairWindowBinder;
import io.reactorrdma.internal.transport.queuepair.WorkQueues;

/**
 * What the operations of one endpoint work with.
 *
 * @param depth of its send queue, and of its receive queue
 */
record EndpointContext(
        ChannelContext context,
        WorkQueues queues,
        Counters counters,
        MemoryManager memoryManager,
        int depth,
        OperationQueue receives,
        MemoryExposer exposer,
        OperationQueue sends) {
    static EndpointContext of(QueuePair queuePair, MemoryManager memoryManager, int depth) {
        ChannelContext context = queuePair.context();
        PendingOperations operations = queuePair.operations();
        WindowBinder binder = new QueuePairWindowBinder(context, queuePair.queues(), memoryManager.worker());
        return new EndpointContext(
                context,
                queuePair.queues(),
                queuePair.counters(),
                memoryManager,
                depth,
                operations.newQueue(),
                new MemoryExposer(context, operations, queuePair.counters(), binder, memoryManager),
                operations.newQueue());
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
