package io.reactorrdma.internal.loop;

import io.reactorrdma.error.LimitException;
import java.io.IOException;
import java.nio.channels.SelectableChannel;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.SocketChannel;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The sockets of one poller. Asking the kernel which are ready costs as much as reading one, so a socket that has had
 * all the traffic for a while is <em>hot</em>: it leaves the selector, and is read in every iteration. Poller only.
 */
public final class SocketSelector {
    private static final int HOT_AFTER = 16;
    private static final int ITERATIONS_PER_SELECT_WHILE_HOT = 32;

    /** For this long after their last traffic, sockets are looked at even if that slows a busy device down. */
    private static final int WARM_ITERATIONS = 256;

    /** What is told that a socket is ready. It may be told when that is not so. */
    public interface Handler {
        /** Accepts or reads, and returns whether there was anything. */
        boolean onReadable();

        /** Finishes connecting, or writes. */
        default void onWritable() {}

        /** Returns whether being told in vain costs it nothing but a read. */
        default boolean mayBeHot() {
            return true;
        }
    }

    /** One socket's place here. */
    public final class Registration {
        private final SelectionKey key;
        private final Handler handler;
        private final boolean isStream;
        private int interest;

        private Registration(SelectionKey key, Handler handler) {
            this.key = key;
            this.handler = handler;
            isStream = key.channel() instanceof SocketChannel;
            streams += isStream ? 1 : 0;
        }

        /** Takes bits of {@link SelectionKey}. */
        public void setInterest(int operations) {
            if (operations != interest && key.isValid()) {
                interest = operations;
                if (hot == this) {
                    cool();
                }
                apply(operations);
            }
        }

        private void apply(int operations) {
            key.interestOps(operations);
            changed = true;
        }

        /** A socket that is closed keeps its descriptor until the next select. It may be called again. */
        public void cancel() {
            if (key.attach(null) != null) {
                hot = hot == this ? null : hot;
                last = null;
                streams -= isStream ? 1 : 0;
                key.cancel();
                changed = true;
            }
        }
    }

    private final Selector selector;
    private final Consumer<Throwable> onEscaped;
    private final List<SelectionKey> ready = new ArrayList<>();
    private final Consumer<SelectionKey> collect = ready::add;

    private @Nullable Registration hot;
    private @Nullable Registration last;
    private int streak;
    private int streams;
    private long iteration;
    private long warmUntil;

    /** Whether the kernel has yet to hear of a change, which a select tells it. */
    private boolean changed;

    SocketSelector(Consumer<Throwable> onEscaped) {
        this.onEscaped = onEscaped;
        try {
            selector = Selector.open();
        } catch (IOException e) {
            throw new LimitException(
                    "Cannot open a selector: " + e.getMessage() + ". Raise the limit on open files (ulimit -n).");
        }
    }

    Selector selector() {
        return selector;
    }

    /** Adds a socket that does not block, with no interest yet. */
    public Registration register(SelectableChannel socket, Handler handler) throws IOException {
        if (socket.keyFor(selector) != null) {
            applyChanges();
        }
        SelectionKey key = socket.register(selector, 0);
        Registration registration = new Registration(key, handler);
        key.attach(registration);
        return registration;
    }

    /** Frees the descriptors of the sockets that are closed. What is ready stays so. */
    public void applyChanges() throws IOException {
        selector.selectNow(key -> {});
    }

    /** Returns whether the next {@link #poll} is to ask the kernel without having been told that it has something. */
    boolean isAttentive(boolean devicesAreBusy) {
        return changed || (streams > 0 && (!devicesAreBusy || iteration < warmUntil));
    }

    /** From here until the next traffic, the selector alone tells of every socket. Returns whether it does already. */
    boolean cool() {
        if (hot != null) {
            hot.apply(hot.interest);
            hot = null;
        }
        streak = 0;
        return !changed;
    }

    /** Calls the handlers of the sockets that are ready, and returns whether there were any. */
    boolean poll(boolean mustSelect) throws IOException {
        iteration++;
        boolean any = hot != null && hot.handler.onReadable();
        if (hot == null || mustSelect || changed || iteration % ITERATIONS_PER_SELECT_WHILE_HOT == 0) {
            changed = false;
            ready.clear();
            selector.selectNow(collect);
            any |= !ready.isEmpty();
            for (int i = 0; i < ready.size(); i++) {
                dispatch(ready.get(i));
            }
        }
        warmUntil = any ? iteration + WARM_ITERATIONS : warmUntil;
        return any;
    }

    private void dispatch(SelectionKey key) {
        if (!(key.attachment() instanceof Registration registration) || !key.isValid()) {
            return;
        }
        if (registration != last) {
            cool();
            last = registration;
        }
        try {
            int operations = key.readyOps();
            if ((operations & (SelectionKey.OP_WRITE | SelectionKey.OP_CONNECT)) != 0) {
                registration.handler.onWritable();
            }
            if ((operations & (SelectionKey.OP_READ | SelectionKey.OP_ACCEPT)) != 0 && key.isValid()) {
                registration.handler.onReadable();
            }
            if (++streak >= HOT_AFTER
                    && key.isValid()
                    && registration.interest == SelectionKey.OP_READ
                    && registration.handler.mayBeHot()) {
                hot = registration;
                registration.apply(0); // A socket that is in an epoll set costs its sender a call for each segment.
            }
        } catch (Throwable e) {
            onEscaped.accept(e);
        }
    }

    /** Waits until a socket is ready or the selector is woken. */
    void sleep(int millis) throws IOException {
        Thread.interrupted(); // A subscriber may have left the flag set, and then no select would wait.
        selector.select(key -> {}, millis);
    }

    void close() {
        try {
            selector.close();
        } catch (IOException e) {
            onEscaped.accept(e);
        }
    }
}
