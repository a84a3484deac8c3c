package io.reactorrdma.internal.transport.tcp;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.endpoint.Address;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.error.ConnectFailedException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.loop.Poller;
import io.reactorrdma.internal.loop.SafeRunner;
import io.reactorrdma.internal.loop.SocketSelector;
import io.reactorrdma.internal.transport.Channel;
import io.reactorrdma.internal.transport.ChannelErrors;
import io.reactorrdma.internal.transport.Counters;
import io.reactorrdma.internal.transport.TransportEndpoint;
import java.io.EOFException;
import java.io.IOException;
import java.net.ConnectException;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.channels.SelectionKey;
import java.nio.channels.SocketChannel;
import java.nio.channels.UnsupportedAddressTypeException;
import org.jspecify.annotations.Nullable;

/** One socket, from dialling or being requested to its teardown. Poller only. */
public final class TcpEndpoint extends TransportEndpoint implements SocketSelector.Handler {
    /** A peer that is sending us much cannot get a question through, so it is answered unasked this often. */
    private static final long SIGN_OF_LIFE_NANOS = 20_000_000;

    private static final int MUCH = 512;
    private static final byte[] NO_DATA = {};

    /** More reads than it takes to empty the kernel's buffer. */
    private static final int MAX_LAST_READS = 256;

    private final Poller poller;
    private final SocketBuffers buffers;
    private final InetSocketAddress remote;
    private final RecordWriter writer;
    private final TcpSendQueue sends;
    private final TcpWindows windows;
    private final RecordDispatcher dispatcher;
    private final RecordReader reader;

    private Runnable onOpening = () -> {};
    private long id;
    private boolean hasAccepted;
    private @Nullable SocketChannel socket;
    private SocketSelector.@Nullable Registration registration;

    /** The private data of a connect, until the socket has connected. */
    private byte @Nullable [] request;

    private long signOfLifeDueNanos;
    private int lastReads;

    /** {@code accepted} is a socket that has sent its request, or null for one that is to dial. */
    public TcpEndpoint(
            Poller poller,
            SocketBuffers buffers,
            Counters counters,
            Address peer,
            InetSocketAddress remote,
            TcpOptions options,
            @Nullable SocketChannel accepted) {
        super(poller, Transport.TCP, peer, counters, options.connectTimeout(), options.maxPendingOperations());
        this.poller = poller;
        this.buffers = buffers;
        this.remote = remote;
        socket = accepted;
        writer = new RecordWriter(context, buffers, this::onBlocked, this::onFailure);
        sends = new TcpSendQueue(writer, options.depth());
        windows = new TcpWindows(context, writer, options.capabilities());
        dispatcher = new RecordDispatcher(this, writer, sends, windows);
        reader = new RecordReader(buffers, dispatcher, accepted == null);
        signOfLifeDueNanos = poller.nanoTime();
    }

    /** It has no socket until it connects. */
    @Override
    public void dial() {
        try {
            buffers.reserve();
            id = poller.enlist(this);
            context.execute(() -> {
                if (context.isUsable()) {
                    open();
                    listener.onOpen();
                }
            });
        } catch (RdmaException e) {
            context.abort(e);
        }
    }

    /** Takes over the socket of a request. If this throws, it has aborted. */
    public void adopt() {
        try {
            buffers.reserve();
            id = poller.enlist(this);
            startDeadline();
            register(SelectionKey.OP_READ);
        } catch (IOException | RdmaException e) {
            context.abort(e instanceof IOException cause ? failure(cause) : (RdmaException) e);
            throw context.cause();
        }
    }

    private void register(int interest) throws IOException {
        socket().configureBlocking(false);
        socket().setOption(StandardSocketOptions.TCP_NODELAY, true);
        registration = poller.sockets().register(socket(), this);
        registration.setInterest(interest);
    }

    private SocketChannel socket() {
        return requireNonNull(socket);
    }

    /** Sets what {@link #open} does first, which may throw. */
    public void whenOpening(Runnable action) {
        onOpening = action;
    }

    @Override
    public void open() {
        onOpening.run();
        setup = Setup.OPEN;
    }

    @Override
    public Channel openChannel() {
        TcpChannel messages = new TcpChannel(this, buffers, writer, reader::setAccount);
        dispatcher.setReceiver(messages);
        return new Channel(context, operations, messages, new TcpRemoteMemory(windows, sends), counters);
    }

    /** For one that is open, yet to connect, and no channel. */
    public TcpReceiveQueue openReceiveQueue() {
        TcpReceiveQueue receives = new TcpReceiveQueue(context, writer);
        dispatcher.setReceiver(receives);
        return receives;
    }

    public TcpSendQueue sendQueue() {
        return sends;
    }

    public TcpWindows windows() {
        return windows;
    }

    @Override
    protected void sendConnect(byte[] privateData) {
        request = privateData;
        dispatcher.awaitAnswer((accepted, data) -> {
            if (accepted) {
                onConnected(data);
            } else {
                onRejected(data);
            }
        });
        try {
            socket = SocketChannel.open();
            register(SelectionKey.OP_CONNECT);
            if (socket.connect(remote)) {
                onWritable();
            }
        } catch (IOException e) {
            onFailure(e);
        } catch (UnsupportedAddressTypeException e) {
            onFailure(new IOException("This JVM has no IPv6", e));
        }
    }

    @Override
    protected void sendAccept(byte[] privateData) {
        writer.open(socket(), Records.ACCEPT, privateData);
        // Not inside the call that accepts, whose caller has yet to get ready for it.
        hasAccepted = true;
        context.coalesce(() -> onConnected(NO_DATA)).schedule();
    }

    @Override
    protected void sendReject(byte[] privateData) {
        writer.open(socket(), Records.REJECT, privateData);
    }

    @Override
    public void onWritable() {
        if (!context.isUsable()) {
            return;
        }
        try {
            if (request == null) {
                writer.onWritable();
            } else if (socket().finishConnect()) {
                sendRequest(request);
            }
        } catch (IOException e) {
            onFailure(e);
        } catch (Throwable e) {
            context.abortOn(e);
        }
    }

    private void sendRequest(byte[] privateData) throws IOException {
        request = null;
        if (socket().getLocalAddress().equals(socket().getRemoteAddress())) {
            // Nobody listens, and the kernel has picked that very port to call from. A reset leaves it free.
            socket().setOption(StandardSocketOptions.SO_LINGER, 0);
            throw new ConnectException("Connection refused");
        }
        onBlocked(false);
        writer.open(socket(), Records.CONNECT, privateData);
    }

    private void onBlocked(boolean blocked) {
        requireNonNull(registration).setInterest(SelectionKey.OP_READ | (blocked ? SelectionKey.OP_WRITE : 0));
    }

    @Override
    public boolean onReadable() {
        if (context.isStopping()) {
            return false;
        }
        try {
            if (hasAccepted) {
                onConnected(NO_DATA);
            }
            return read();
        } catch (IOException e) {
            lastReads = MAX_LAST_READS;
            onFailure(e);
        } catch (ConnectFailedException e) {
            context.abort(wasAnswered() ? e : failure(String.valueOf(e.getMessage())));
        } catch (Throwable e) {
            context.abortOn(e);
        }
        return false;
    }

    private boolean read() throws IOException {
        long count = reader.read(socket());
        if (count == 0) {
            return false;
        }
        if (count < 0) {
            throw new EOFException("The peer closed the socket");
        }
        context.scheduleProgress();
        if (count >= MUCH || !reader.isBetweenRecords()) {
            oweSignOfLife();
        }
        if (context.isConnected()) {
            dispatcher.receiver().afterReading();
            writer.flush();
        }
        return true;
    }

    private void oweSignOfLife() {
        long now = poller.nanoTime();
        if (now - signOfLifeDueNanos >= 0) {
            signOfLifeDueNanos = now + SIGN_OF_LIFE_NANOS;
            writer.oweSignOfLife();
        }
    }

    private void onFailure(IOException cause) {
        context.drainThenAbort(failure(cause));
    }

    private RdmaException failure(IOException cause) {
        if (context.wasConnected()) {
            return ChannelErrors.cut(
                    context.peer(),
                    cause instanceof EOFException ? "" : " The socket said: " + cause.getMessage() + ".");
        }
        String remedy = socket == null
                ? "Raise the limit on open files (ulimit -n)."
                : request != null || cause instanceof ConnectException
                        ? "Check that a server listens there, and that the network reaches it."
                        : "See its log; if it runs 0.1.0, upgrade it.";
        return failure(cause.getMessage() + ". " + remedy);
    }

    private RdmaException failure(String why) {
        return new ConnectFailedException("Cannot connect to " + context.peer() + ": " + why);
    }

    @Override
    public void progress() {
        listener.progress();
        if (context.isConnected()) {
            writer.flush();
        }
    }

    @Override
    public boolean isDrained() {
        return request != null || socket == null || ++lastReads > MAX_LAST_READS || !onReadable();
    }

    @Override
    public void tearDown() {
        if (socket != null && socket.isOpen()) {
            closeSocket(socket);
        }
        writer.stop();
        reader.close();
        sends.clear();
        windows.clear();
        try {
            endAll(true);
        } catch (OutOfMemoryError e) {
            throw e;
        } catch (Throwable e) {
            SafeRunner.report(e);
        }
        poller.handlers().remove(id);
    }

    private void closeSocket(SocketChannel open) {
        try (open) {
            // After a failure, the last record may be only half there.
            if (context.wasConnected() && context.wasClosedByUser()) {
                writer.flush();
            }
            // Closing over bytes that are unread resets the connection, which can lose what we have just sent.
            boolean more = registration != null && open.isConnected();
            for (int i = 0; more && i < MAX_LAST_READS; i++) {
                more = open.read(buffers.input().clear()) > 0;
            }
        } catch (IOException e) {
            // It is reset already.
        } finally {
            if (registration != null) {
                registration.cancel();
            }
        }
    }
}
