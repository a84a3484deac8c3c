package io.reactorrdma.internal.loop;

import java.util.ArrayList;
import java.util.List;
import java.util.function.LongSupplier;

/** The real tasks and timers of an event loop, on a clock and a thread that a test drives. */
public final class VirtualEventLoop extends AbstractEventLoop {
    public final List<String> warnings = new ArrayList<>();
    public final List<Throwable> escaped = new ArrayList<>();

    private final Runnable onHeapExhausted;
    private boolean running;
    private boolean heapWasExhausted;

    public VirtualEventLoop(LongSupplier clock, Runnable onHeapExhausted) {
        super(clock);
        this.onHeapExhausted = onHeapExhausted;
    }

    /** Goes round once, in the poller's order. {@code poll} dispatches what the transport has. */
    public void iterate(Runnable poll) {
        running = true;
        try {
            if (heapWasExhausted) {
                heapWasExhausted = false;
                onHeapExhausted.run();
            }
            timers.runDue(nanoTime());
            tasks.refill();
            runTasks(Integer.MAX_VALUE);
            runCoalesced();
            poll.run();
        } catch (OutOfMemoryError e) {
            onEscaped(e);
        } finally {
            running = false;
        }
    }

    public boolean hasWork() {
        return heapWasExhausted || !tasks.isEmpty() || hasCoalesced() || millisToNextTimer() == 0;
    }

    /** Returns {@link Integer#MAX_VALUE} if there is none. */
    public int millisToNextTimer() {
        return timers.millisToNext(nanoTime());
    }

    @Override
    public boolean inEventLoop() {
        return running;
    }

    @Override
    public boolean isBlocked() {
        return false;
    }

    @Override
    public void warn(String line) {
        warnings.add(line);
    }

    @Override
    void wakeUp() {}

    @Override
    void onEscaped(Throwable thrown) {
        if (thrown instanceof OutOfMemoryError) {
            heapWasExhausted = true;
        } else {
            escaped.add(thrown);
        }
    }
}
