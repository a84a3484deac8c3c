package io.reactorrdma.internal.transport.tcp;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.reactorrdma.connection.Connection;
import io.reactorrdma.endpoint.Address;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.bootstrap.Settings;
import io.reactorrdma.internal.loop.EventLoop;
import io.reactorrdma.internal.loop.LogThrottle;
import io.reactorrdma.internal.loop.VirtualEventLoop;
import io.reactorrdma.internal.loop.Watchdog;
import io.reactorrdma.internal.memory.AccessFlags;
import io.reactorrdma.internal.memory.MemoryBudget;
import io.reactorrdma.internal.memory.MemoryManager;
import io.reactorrdma.internal.memory.RegionSlice;
import io.reactorrdma.internal.protocol.ServerHandshaker;
import io.reactorrdma.internal.protocol.codec.Hello;
import io.reactorrdma.internal.reactive.ConnectionFactory;
import io.reactorrdma.internal.reactive.HookAdmission;
import io.reactorrdma.internal.reactive.Recorder;
import io.reactorrdma.internal.transport.Channel;
import io.reactorrdma.internal.transport.Counters;
import io.reactorrdma.internal.transport.RemoteKeys;
import io.reactorrdma.internal.transport.TransportEndpoint;
import io.reactorrdma.internal.transport.VerbSet;
import io.reactorrdma.internal.transport.queuepair.DeviceCapabilities;
import io.reactorrdma.memory.Access;
import io.reactorrdma.memory.Region;
import io.reactorrdma.memory.Slice;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.GatheringByteChannel;
import java.nio.channels.ScatteringByteChannel;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/**
 * For Jazzer: any bytes, cut anywhere, as a client's socket brings them to a server that is busy. They may end the
 * connection only with one of our own exceptions, touch only the window, and leave nothing behind.
 */
public final class ServerFuzzTarget extends TransportEndpoint {
    /** In the input, this stands for the key of the window, which is random. */
    static final long KEY = 0x59454b2059454b21L;

    private static final int PART = 64;
    private static final Settings SETTINGS = new Settings().maxMessageSize(100_000);
    private static final MemoryManager MEMORY = new MemoryManager(64 << 20, Runnable::run, Runnable::run, domain -> {});
    private static final Region REGION = MEMORY.wrap(ByteBuffer.allocateDirect(3 * PART));
    private static final SocketBuffers BUFFERS = new SocketBuffers();
    private static final Watchdog WATCHDOG = new Watchdog("never started", Runnable::run);
    private static final LogThrottle LOG = new LogThrottle();
    private static final byte[] HELLO = new Hello(VerbSet.of(verb -> true), 0, 1 << 20, 100_000, 4, 7, 0, 0).encode();

    private final RecordWriter writer = new RecordWriter(context, BUFFERS, blocked -> {}, failure -> {});
    private final TcpSendQueue sends = new TcpSendQueue(writer, 16);
    private final TcpWindows windows =
            new TcpWindows(context, writer, DeviceCapabilities.ALL.capabilitiesOf(TcpOptions.limits(0)));
    private final RecordDispatcher dispatcher = new RecordDispatcher(this, writer, sends, windows);
    private final RecordReader reader = new RecordReader(BUFFERS, dispatcher, false);
    private int messages;

    private ServerFuzzTarget(EventLoop loop) {
        super(loop, Transport.TCP, Address.parse("tcp://client:1"), new Counters(), Duration.ofDays(1), 1024);
    }

    public static void fuzzerTestOneInput(byte[] input) {
        run(input);
    }

    /**
     * The first byte is how many bytes one read brings. Returns how many messages were delivered, if nothing was wrong.
     */
    static int run(byte[] input) {
        VirtualEventLoop loop = new VirtualEventLoop(() -> 0, () -> {});
        ServerFuzzTarget server = new ServerFuzzTarget(loop);
        Wire wire = new Wire(input, server.serve());
        while (wire.hasMore() && server.context.isUsable()) {
            loop.iterate(() -> server.read(wire));
            loop.iterate(() -> {});
        }
        boolean wasWhole = server.context.isUsable();
        loop.iterate(() -> server.context.close("has had all its input"));
        while (loop.hasWork()) {
            loop.iterate(() -> {});
        }
        server.check();
        return wasWhole ? server.messages : -1;
    }

    /** Returns the key of a window on the middle of the region. */
    private long serve() {
        open();
        ConnectionFactory factory =
                new ConnectionFactory(openChannel(), SETTINGS, MEMORY, WATCHDOG, Runnable::run, new Recorder() {});
        byte[] ours = factory.hello(0, 0);
        factory.accept(
                Hello.decode(HELLO),
                channel -> new ServerHandshaker(
                        channel,
                        SETTINGS,
                        new HookAdmission(
                                channel,
                                request -> Mono.empty(),
                                LOG,
                                metadata -> null,
                                (parts, metadata) -> beBusy(factory.connectionOf(parts, metadata)))));
        accept(ours);
        RegionSlice middle = (RegionSlice) REGION.slice(PART, PART);
        RemoteKeys keys = windows.keys(
                middle, List.of(new RemoteKeys.Range(middle.address(), PART)), AccessFlags.READ | AccessFlags.WRITE);
        keys.open(null);
        return keys.key(0);
    }

    private void beBusy(Connection connection) {
        Slice middle = REGION.slice(PART, PART);
        Flux.merge(
                        connection.expose(middle, Access.values()),
                        connection.send(connection.receive().doOnNext(message -> messages++)),
                        connection.receive(5, 0),
                        connection.notifications(),
                        connection
                                .remoteRegion("r")
                                .flatMap(remote -> Mono.when(
                                        remote.write(0, middle),
                                        remote.read(0, middle),
                                        remote.read(0, 8),
                                        remote.fetchAndAdd(0, 1)))
                                .onErrorComplete(RdmaException.class))
                .onErrorComplete(RdmaException.class)
                .subscribe(null, context::abortOn);
    }

    private void read(Wire wire) {
        try {
            context.scheduleProgress();
            reader.read(wire);
        } catch (IOException | RuntimeException e) {
            context.abortOn(e);
        }
    }

    private void check() {
        if (context.cause().getCause() != null) {
            throw new AssertionError(
                    "A parser threw what is not ours", context.cause().getCause());
        }
        for (int at = 0; at < PART; at++) {
            if (REGION.getByte(at) != 0 || REGION.getByte(2 * PART + at) != 0) {
                throw new AssertionError("Memory beside the window has changed");
            }
        }
        if (BUFFERS.inUse() != 0
                || Stream.of(MemoryBudget.Use.values())
                        .anyMatch(use -> MEMORY.budget().used(use) != 0)) {
            throw new AssertionError("Memory has been left behind");
        }
    }

    @Override
    public void dial() {
        throw new UnsupportedOperationException();
    }

    @Override
    public void open() {
        setup = Setup.OPEN;
    }

    @Override
    public Channel openChannel() {
        TcpChannel channel = new TcpChannel(this, BUFFERS, writer, reader::setAccount);
        dispatcher.setReceiver(channel);
        return new Channel(context, operations, channel, new TcpRemoteMemory(windows, sends), counters);
    }

    @Override
    protected void sendConnect(byte[] privateData) {
        throw new UnsupportedOperationException();
    }

    @Override
    protected void sendAccept(byte[] privateData) {
        writer.open(new Wire(new byte[0], 0), Records.ACCEPT, privateData);
        onConnected(privateData);
    }

    @Override
    protected void sendReject(byte[] privateData) {
        throw new UnsupportedOperationException();
    }

    @Override
    public void progress() {
        listener.progress();
    }

    @Override
    public boolean isDrained() {
        return true;
    }

    @Override
    public void tearDown() {
        writer.stop();
        reader.close();
        endAll(true);
    }

    /** A socket that brings the input, and takes all that is written. */
    private static final class Wire implements ScatteringByteChannel, GatheringByteChannel {
        private final ByteBuffer input;
        private final int perRead;

        Wire(byte[] bytes, long key) {
            input = ByteBuffer.wrap(bytes.clone()).order(LITTLE_ENDIAN);
            perRead = input.hasRemaining() ? 1 + Byte.toUnsignedInt(input.get()) : 1;
            for (int at = 0; at + Long.BYTES <= bytes.length; at++) {
                if (input.getLong(at) == KEY) {
                    input.putLong(at, key);
                }
            }
        }

        boolean hasMore() {
            return input.hasRemaining();
        }

        @Override
        public long read(ByteBuffer[] targets, int offset, int length) {
            int count = 0;
            for (ByteBuffer target : targets) {
                int part = Math.min(perRead - count, Math.min(target.remaining(), input.remaining()));
                target.put(input.slice(input.position(), part));
                input.position(input.position() + part);
                count += part;
            }
            return count;
        }

        @Override
        public long read(ByteBuffer[] targets) {
            return read(targets, 0, targets.length);
        }

        @Override
        public int read(ByteBuffer target) {
            return (int) read(new ByteBuffer[] {target});
        }

        @Override
        public long write(ByteBuffer[] sources, int offset, int length) {
            return Arrays.stream(sources, offset, offset + length)
                    .mapToLong(this::write)
                    .sum();
        }

        @Override
        public long write(ByteBuffer[] sources) {
            return write(sources, 0, sources.length);
        }

        @Override
        public int write(ByteBuffer source) {
            int count = source.remaining();
            source.position(source.limit());
            return count;
        }

        @Override
        public boolean isOpen() {
            return true;
        }

        @Override
        public void close() {}
    }
}
