package io.reactorrdma.internal.loop;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.reactorrdma.error.InvalidArgumentException;
import io.reactorrdma.internal.jni.CompletionRecords;
import io.reactorrdma.internal.jni.Errno;
import io.reactorrdma.internal.jni.Event;
import io.reactorrdma.internal.jni.Natives;
import io.reactorrdma.internal.jni.WorkRecords;
import java.nio.ByteBuffer;
import java.nio.channels.Selector;
import java.util.function.Consumer;

/** The part of a poller that is in C: it posts work, collects completions and events, and sleeps. Poller only. */
public final class NativePoller {
    private static final int EVENTS_READY = 1 << 16;
    private static final int SOCKETS_READY = 1 << 17;
    private static final int MAX_EVENTS_PER_ITERATION = 16;

    private final IoHandlerTable handlers;
    private final Consumer<Throwable> onEscaped;
    private final long handle;
    private final ByteBuffer shared;
    private final WorkRecords work;
    private final CompletionRecords completions;

    /** Guarded by this, so that nobody wakes a freed handle. */
    private boolean freed;

    private int result;
    private boolean onLastCompletion;
    private long iteration;
    private long lastEmptyingIteration;

    NativePoller(IoHandlerTable handlers, Consumer<Throwable> onEscaped) {
        this.handlers = handlers;
        this.onEscaped = onEscaped;
        handle = Errno.check(Natives.pollerOpen(), "create a poller");
        shared = Natives.pollerRecords(handle);
        work = new WorkRecords(shared);
        completions = new CompletionRecords(shared);
    }

    /** Runs {@code body} on a new native thread, pinned to {@code cpu} unless that is negative. */
    void start(Runnable body, String name, int cpu) {
        int error = Natives.threadStart(body, name.getBytes(US_ASCII), cpu);
        if (error < 0) {
            close();
            if (error == Errno.EINVAL && cpu >= 0) {
                throw new InvalidArgumentException("Cannot pin a poller to CPU " + cpu
                        + ". Choose one that this process may use: see Cpus_allowed_list in /proc/self/status.");
            }
            Errno.check(error, "start a poller thread");
        }
    }

    /** Any thread. */
    synchronized void wakeUp() {
        if (!freed) {
            Natives.pollerWake(handle);
        }
    }

    synchronized void close() {
        freed = true;
        Natives.pollerClose(handle);
    }

    /** Has a selector's sockets end a sleep too, and returns whether that can be done. */
    boolean watch(Selector selector) {
        return Natives.pollerWatch(handle, selector) == 0;
    }

    public long openEventChannel(long transport) {
        return Errno.check(Natives.pollerOpenChannel(handle, transport), "open a connection manager");
    }

    public long openCq(long domain, int depth) {
        return Errno.check(Natives.pollerOpenCq(handle, domain, depth), "create a completion queue");
    }

    public void closeCq(long cq) {
        Natives.pollerCloseCq(handle, cq);
    }

    /** Returns the work records, with room for one more. */
    public WorkRecords work() {
        if (work.isFull()) {
            post();
        }
        return work;
    }

    /** Posts the work written so far, ahead of the next iteration. */
    public void post() {
        Natives.pollerPost(handle, work.take());
    }

    /** Returns whether the completion that is being dispatched is the last of its iteration. */
    public boolean isOnLastCompletion() {
        return onLastCompletion;
    }

    /** Returns the number of the last iteration that left no completion behind. */
    public long lastEmptyingIteration() {
        return lastEmptyingIteration;
    }

    /** Returns the number of the last iteration. */
    public long iteration() {
        return iteration;
    }

    /** Posts, polls with one of the waits of {@link IdleStrategy}, and returns how many completions there are. */
    int poll(int wait) {
        result = Natives.pollerPoll(handle, work.take(), wait);
        int count = result & (EVENTS_READY - 1);
        iteration++;
        lastEmptyingIteration = count < WorkRecords.CAPACITY ? iteration : lastEmptyingIteration;
        return count;
    }

    boolean hasEvents() {
        return (result & EVENTS_READY) != 0;
    }

    boolean areSocketsReady() {
        return (result & SOCKETS_READY) != 0;
    }

    void dispatchCompletions(int count) {
        for (int i = 0; i < count; i++) {
            completions.moveTo(i);
            onLastCompletion = i == count - 1;
            IoHandler handler = handlers.find(completions.endpointId());
            if (handler != null) {
                try {
                    handler.onCompletion(completions);
                } catch (Throwable e) {
                    onEscaped.accept(e);
                }
            }
        }
    }

    void dispatchEvents() {
        for (int i = 0; i < MAX_EVENTS_PER_ITERATION && Natives.pollerNextEvent(handle); i++) {
            Event event = Event.read(shared);
            IoHandler handler = handlers.find(event.id());
            if (handler != null) {
                handler.onEvent(event);
            }
        }
    }
}
