package io.reactorrdma.internal.transport.tcp;

import static io.reactorrdma.internal.transport.Violations.require;

import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.error.ProtocolViolationException;
import io.reactorrdma.internal.memory.AccessFlags;
import io.reactorrdma.internal.memory.NativeMemory;
import io.reactorrdma.internal.memory.RegionSlice;
import io.reactorrdma.internal.transport.ChannelContext;
import io.reactorrdma.internal.transport.ChannelErrors;
import io.reactorrdma.internal.transport.Operation;
import io.reactorrdma.internal.transport.RemoteKeys;
import io.reactorrdma.internal.transport.TransportCapabilities;
import io.reactorrdma.internal.transport.WindowBinder;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/** The memory that one socket's peer may write and read. A key means nothing on any other, and a window starts at 0. */
public final class TcpWindows implements WindowBinder {
    /** The answer to a read up to this long is a copy, which tears no word. */
    private static final int LONGEST_COPIED = 256;

    private static final class Window {
        final NativeMemory memory;
        final long start;
        final long length;
        final int rights;

        /** The position in the output up to which answers to reads come out of it. */
        long readUntil;

        Window(NativeMemory memory, RemoteKeys.Range range, int rights) {
            this.memory = memory;
            this.rights = rights;
            start = range.address() - memory.address();
            length = range.length();
        }
    }

    private final ChannelContext context;
    private final RecordWriter writer;
    private final TransportCapabilities capabilities;
    private final Map<Long, Window> windows = new HashMap<>(0);

    /** Where in the output each answer to a read ends, until it has gone. */
    private final ArrayDeque<Long> answers = new ArrayDeque<>(0);

    private @Nullable Window beingWritten;

    TcpWindows(ChannelContext context, RecordWriter writer, TransportCapabilities capabilities) {
        this.context = context;
        this.writer = writer;
        this.capabilities = capabilities;
    }

    @Override
    public TransportCapabilities capabilities() {
        return capabilities;
    }

    @Override
    public boolean canBind(NativeMemory memory) {
        return capabilities.verbs().isNative(Verb.EXPOSE) && memory.isWritable() && !memory.isMappedFile();
    }

    @Override
    public boolean claimAtomics(RegionSlice slice) {
        return false;
    }

    @Override
    public RemoteKeys keys(RegionSlice slice, List<RemoteKeys.Range> ranges, int rights) {
        // Random, so that a key which is given to the wrong endpoint fails there.
        long[] keys = ThreadLocalRandom.current().longs(ranges.size()).toArray();
        return new RemoteKeys() {
            @Override
            public boolean open(Operation operation) {
                for (int i = 0; i < keys.length; i++) {
                    windows.put(keys[i], new Window(slice.memory(), ranges.get(i), rights));
                }
                return true;
            }

            @Override
            public boolean invalidate(Operation operation) {
                close();
                return true;
            }

            @Override
            public void close() {
                Arrays.stream(keys).forEach(TcpWindows.this::remove);
            }

            @Override
            public long address(int index) {
                return 0;
            }

            @Override
            public long key(int index) {
                return keys[index];
            }
        };
    }

    /** A record cannot be stopped half way, so one that is under way takes the connection with it. */
    private void remove(long key) {
        Window window = windows.remove(key);
        if (window != null
                && (window == beingWritten || window.readUntil > writer.output().written())) {
            writer.stop();
            context.abort(ChannelErrors.ended(context.peer(), "was cut: a window was revoked while the peer used it"));
        }
    }

    private Window find(RecordHeader header, int right, int length) {
        Window window = windows.get(header.key);
        if (window == null
                || (window.rights & right) == 0
                || (header.address | length) < 0
                || length > window.length - header.address) {
            writer.refuse();
            throw new ProtocolViolationException("it used a key, an address or a right that it was not given");
        }
        return window;
    }

    /** Returns where a write goes. */
    ByteBuffer[] onWrite(RecordHeader header) {
        Window window = find(header, AccessFlags.WRITE, header.length);
        beingWritten = window;
        return new ByteBuffer[] {window.memory.view(window.start + header.address, header.length)};
    }

    void onWritten() {
        beingWritten = null;
        // Keeps each write after the one before it, as other threads and devices see them.
        VarHandle.fullFence();
    }

    void onRead(RecordHeader header) {
        SocketOutput output = writer.output();
        while (!answers.isEmpty() && answers.element() <= output.written()) {
            answers.remove();
        }
        require(
                answers.size() < Records.MAX_READS && header.value <= Records.MAX_TRANSFER,
                "a read is too long, or one too many");
        Window window = find(header, AccessFlags.READ, header.value);
        writer.begin(Records.READ_DATA, 0, header.value, 0);
        ByteBuffer bytes = window.memory.view(window.start + header.address, header.value);
        // Keeps each read after the one before it, which a reader of a version and its data relies on.
        VarHandle.fullFence();
        if (header.value <= LONGEST_COPIED) {
            output.copyInTurn(bytes);
        } else {
            output.gather(bytes, 0);
        }
        window.readUntil = output.queued();
        answers.add(window.readUntil);
    }

    void clear() {
        windows.clear();
        beingWritten = null;
    }
}
