package io.reactorrdma.internal.reactive;

import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.loop.EventLoop;
import io.reactorrdma.internal.memory.MemoryErrors;
import io.reactorrdma.internal.transport.ChannelContext;
import io.reactorrdma.internal.transport.UserOperation;
import org.jspecify.annotations.Nullable;
import reactor.core.Disposable;

/** An operation that has no channel yet. A result that a cancel keeps from its subscriber is disposed. */
abstract class LoopOperation<T> extends UserOperation<T> {
    private final EventLoop loop;

    LoopOperation(EventLoop loop) {
        this.loop = loop;
    }

    protected void succeed(T result) {
        setResult(result);
        stop(null);
    }

    @Override
    protected final @Nullable ChannelContext context() {
        return null;
    }

    @Override
    protected final EventLoop loop() {
        return loop;
    }

    @Override
    protected final RdmaException endedError() {
        return MemoryErrors.disposed();
    }

    @Override
    protected void onCancel() {}

    @Override
    protected final void onDropped(T dropped) {
        if (dropped instanceof Disposable disposable) {
            disposable.dispose();
        }
    }
}
