package io.reactorrdma.internal.transport.queuepair;

import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** The settings that a queue pair heeds. */
public record QueuePairOptions(
        QueueDepths depths,
        Duration connectTimeout,
        NetworkPath path,
        int maxPendingOperations,
        @Nullable QueuePairGroup group) {}
