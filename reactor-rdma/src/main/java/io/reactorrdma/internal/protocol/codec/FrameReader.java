package io.reactorrdma.internal.protocol.codec;

import static io.reactorrdma.internal.transport.Violations.require;
import static java.nio.ByteOrder.LITTLE_ENDIAN;

import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** Splits a packet into frames, and joins a control frame that came in parts. */
public final class FrameReader {
    /** Takes frames, whose bytes are valid during the call. */
    public interface Sink {
        void onFrame(int type, ByteBuffer bytes, int index, int length);

        /** Takes the MESSAGE frame at {@code from} and any that follow it, and returns where they end. */
        int onMessages(ByteBuffer bytes, int from, int to);
    }

    private final Sink sink;
    private @Nullable ByteBuffer parts;
    private int longest = MetadataCodec.MAX_BYTES;

    public FrameReader(Sink sink) {
        this.sink = sink;
    }

    /** The peer has been let in. */
    public void allowLongFrames() {
        longest = Frames.MAX_CONTROL;
    }

    public void read(ByteBuffer bytes, int from, int to) {
        for (int index = from; index < to; ) {
            require(to - index >= Frames.HEADER, "a frame's header is cut short");
            int header = bytes.getInt(index);
            int type = Frames.type(header);
            if (type == Frames.MESSAGE) {
                index = sink.onMessages(bytes, index, to);
                continue;
            }
            int length = Frames.length(header);
            index += Frames.HEADER;
            require(length <= to - index, "a frame is cut short");
            if (type == Frames.PART || type == Frames.LAST_PART) {
                join(type == Frames.LAST_PART, bytes, index, length);
            } else {
                sink.onFrame(type, bytes, index, length);
            }
            index += length;
        }
    }

    private void join(boolean last, ByteBuffer bytes, int index, int length) {
        ByteBuffer whole = parts;
        if (whole == null) {
            require(length >= Frames.HEADER, "a frame's header is cut short");
            int size = Frames.length(bytes.getInt(index));
            require(size <= longest, "a control frame is too long");
            whole = ByteBuffer.allocate(Frames.HEADER + size).order(LITTLE_ENDIAN);
        }
        require(last ? length == whole.remaining() : length < whole.remaining(), "a frame's parts do not add up");
        whole.put(whole.position(), bytes, index, length).position(whole.position() + length);
        parts = last ? null : whole;
        if (last) {
            sink.onFrame(Frames.type(whole.getInt(0)), whole, Frames.HEADER, whole.capacity() - Frames.HEADER);
        }
    }
}
