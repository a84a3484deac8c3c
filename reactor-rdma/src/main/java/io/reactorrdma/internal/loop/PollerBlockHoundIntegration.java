package io.reactorrdma.internal.loop;

import reactor.blockhound.BlockHound;
import reactor.blockhound.integration.BlockHoundIntegration;

/** Has a user's BlockHound watch the pollers. It finds this as a service. */
public final class PollerBlockHoundIntegration implements BlockHoundIntegration {
    @Override
    public void applyTo(BlockHound.Builder builder) {
        builder.nonBlockingThreadPredicate(others -> others.or(PollerThreads::contains))
                // A poller's thread runs Java code before it is known as one.
                .addDynamicThreadPredicate(thread -> thread.getName().contains("-poller-"))
                .allowBlockingCallsInside(BlockingExecutor.class.getName(), "execute")
                .allowBlockingCallsInside(SafeRunner.class.getName(), "report")
                .allowBlockingCallsInside(LogThrottle.class.getName(), "log")
                .allowBlockingCallsInside(IdleStrategy.class.getName(), "yieldCpu")
                .allowBlockingCallsInside(IdleStrategy.class.getName(), "pause")
                .allowBlockingCallsInside(FullHeap.class.getName(), "awaitRoomAfter");
    }
}
