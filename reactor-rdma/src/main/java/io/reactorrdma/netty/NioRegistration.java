package io.reactorrdma.netty;

import io.netty.channel.ChannelException;
import io.netty.channel.IoOps;
import io.netty.channel.IoRegistration;
import io.netty.channel.nio.NioIoEvent;
import io.netty.channel.nio.NioIoHandle;
import io.netty.channel.nio.NioIoOps;
import io.reactorrdma.internal.loop.CoalescedTask;
import io.reactorrdma.internal.loop.Poller;
import io.reactorrdma.internal.loop.SafeRunner;
import io.reactorrdma.internal.loop.SocketSelector;
import io.reactorrdma.internal.stream.ByteStream;
import java.io.IOException;
import java.nio.channels.SelectableChannel;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.util.function.Consumer;
import java.util.function.IntSupplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * One of Netty's NIO channels on a poller. It is told of what it is interested in, for as long as that is ready on its
 * socket or on another source. Its poller only.
 */
final class NioRegistration implements IoRegistration, SocketSelector.Handler, ByteStream.Listener {
    private static final int INPUT = SelectionKey.OP_READ | SelectionKey.OP_ACCEPT;
    private static final NioIoEvent[] EVENTS = IntStream.range(0, 2 * SelectionKey.OP_ACCEPT)
            .mapToObj(ops -> new Ready(NioIoOps.valueOf(ops)))
            .toArray(NioIoEvent[]::new);

    private final Poller poller;
    private final NioIoHandle handle;
    private final Consumer<NioRegistration> onCancelled;
    private final CoalescedTask check;
    private final SelectionKey key = new InterestKey();

    private SocketSelector.@Nullable Registration socket;
    private IntSupplier otherReadyOps = () -> 0;
    private boolean watchesSocket = true;
    private int interest;
    private volatile boolean isCancelled;

    private record Ready(@Override NioIoOps ops) implements NioIoEvent {}

    NioRegistration(Poller poller, NioIoHandle handle, Consumer<NioRegistration> onCancelled) {
        this.poller = poller;
        this.handle = handle;
        this.onCancelled = onCancelled;
        check = poller.coalesce(this::checkOther);
    }

    /**
     * Sets where its events come from. The other source gives bits of {@link SelectionKey}, and calls {@link
     * #onChange}.
     */
    void setSources(boolean withSocket, IntSupplier other) {
        watchesSocket = withSocket;
        otherReadyOps = other;
        apply();
    }

    @Override
    public long submit(IoOps ops) {
        interest = ((NioIoOps) ops).value();
        apply();
        return interest;
    }

    private void apply() {
        int ofSocket = watchesSocket ? interest : 0;
        if (socket == null && ofSocket != 0 && isValid()) {
            try {
                socket = poller.sockets().register(handle.selectableChannel(), this);
            } catch (IOException e) {
                throw new ChannelException(e);
            }
        }
        if (socket != null) {
            socket.setInterest(ofSocket);
        }
        onChange();
    }

    @Override
    public void onChange() {
        if ((otherReadyOps.getAsInt() & interest) != 0) {
            check.schedule();
        }
    }

    private void checkOther() {
        if (dispatch(otherReadyOps.getAsInt())) {
            onChange();
        }
    }

    @Override
    public void onBytes() {
        dispatch(SelectionKey.OP_READ);
    }

    @Override
    public boolean onReadable() {
        return dispatch(INPUT);
    }

    @Override
    public void onWritable() {
        dispatch(~INPUT);
    }

    /** A read in vain would reach the pipeline, as a read that is complete. */
    @Override
    public boolean mayBeHot() {
        return false;
    }

    private boolean dispatch(int readyOps) {
        int ops = readyOps & interest;
        boolean isWanted = ops != 0 && isValid();
        if (isWanted) {
            handle.handle(this, EVENTS[ops]);
        }
        return isWanted;
    }

    @Override
    @SuppressWarnings({"unchecked", "TypeParameterUnusedInFormals"})
    public <T> T attachment() {
        return (T) key;
    }

    @Override
    public boolean isValid() {
        return !isCancelled && handle.selectableChannel().isOpen();
    }

    @Override
    public boolean cancel() {
        if (isCancelled) {
            return false;
        }
        isCancelled = true;
        if (socket != null) {
            socket.cancel();
        }
        onCancelled.accept(this);
        handle.unregistered();
        return true;
    }

    /** Closes its channel. */
    void close() {
        cancel();
        try {
            handle.close();
        } catch (Exception e) {
            SafeRunner.report(e);
        }
    }

    /** Where Netty's channels look their interest up. */
    private final class InterestKey extends SelectionKey {
        @Override
        public int interestOps() {
            return interest;
        }

        @Override
        public SelectionKey interestOps(int ops) {
            submit(NioIoOps.valueOf(ops));
            return this;
        }

        @Override
        public int readyOps() {
            return interest; // A handle may be told of what is not ready.
        }

        @Override
        public SelectableChannel channel() {
            return handle.selectableChannel();
        }

        @Override
        public Selector selector() {
            throw new UnsupportedOperationException("The selector is the poller's");
        }

        @Override
        public boolean isValid() {
            return NioRegistration.this.isValid();
        }

        @Override
        public void cancel() {
            NioRegistration.this.cancel();
        }
    }
}
