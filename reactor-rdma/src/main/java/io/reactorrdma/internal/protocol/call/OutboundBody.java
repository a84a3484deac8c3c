package io.reactorrdma.internal.protocol.call;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.reactorrdma.connection.Message;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.memory.LoanRegistry;
import io.reactorrdma.internal.memory.RegionSlice;
import io.reactorrdma.internal.protocol.codec.CallFrames;
import io.reactorrdma.internal.protocol.codec.MessageBytes;
import io.reactorrdma.internal.protocol.codec.TextCodec;
import io.reactorrdma.internal.protocol.message.OutboundMessageQueue;
import io.reactorrdma.internal.transport.ChannelContext;
import io.reactorrdma.internal.transport.FileWindow;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.CodingErrorAction;
import org.jspecify.annotations.Nullable;

/** A request or a reply that is to be sent. It is made on any thread, and is the event loop's from then on. */
final class OutboundBody {
    private static final Message NOTHING = Message.wrap(new byte[0]);

    /** Whose body it is. */
    interface Sender {
        /** All of it is in packets. */
        void onWritten();

        /** Its bytes are no longer there to be sent. */
        void onUnreadable(RdmaException why);
    }

    final Message message;
    final int flags;

    // What its sender sets, each time that it is sent.
    long id;
    boolean isReply;
    boolean isOffered;
    byte @Nullable [] traceContext;

    // The writer's.
    @Nullable
    Sender sender;

    long mark;
    boolean isBegun;
    int sent;
    /** Where it waits, or -1. */
    int lane = -1;

    private final @Nullable RegionSlice slice;
    private @Nullable FileWindow file;

    private OutboundBody(Message message, @Nullable RegionSlice slice, int flags) {
        this.message = message;
        this.slice = slice;
        this.flags = flags;
        isOffered = message.length() > CallFrames.LONGEST_UNASKED;
    }

    /** Keeps the message's slice until {@link #release}, or throws. */
    static OutboundBody of(OutboundMessageQueue outbound, Message given) {
        Message message = outbound.detach(given);
        return new OutboundBody(message, outbound.pin(message), 0);
    }

    static OutboundBody empty() {
        return new OutboundBody(NOTHING, null, CallFrames.EMPTY);
    }

    static OutboundBody failure(String reason) {
        ByteBuffer bytes = ByteBuffer.allocate(TextCodec.MAX_SHOWN);
        UTF_8.newEncoder().onMalformedInput(CodingErrorAction.REPLACE).encode(CharBuffer.wrap(reason), bytes, true);
        return new OutboundBody(Message.of(bytes.flip()), null, CallFrames.FAILED);
    }

    int heapBytes() {
        return slice == null ? message.length() : 0;
    }

    boolean mayWaitForDisk() {
        return slice != null && slice.isOfReadOnlyFile();
    }

    /** Returns whether the next bytes can be copied now, or throws if they never can. */
    boolean isReady(ChannelContext context, int count) {
        if (slice == null) {
            return true;
        }
        if (slice.isOfReadOnlyFile()) {
            file = file == null ? new FileWindow(context) : file;
            return file.covers(this, slice, sent);
        }
        LoanRegistry loans = slice.memory().loans();
        if (loans != null) {
            loans.add(this, new LoanRegistry.Loan(context, () -> false, () -> {}, context::abort));
        }
        slice.checkCopy(sent, count, false);
        return true;
    }

    void copyNext(ByteBuffer target, int index, int count) {
        if (slice == null) {
            target.put(index, MessageBytes.of(message), sent, count);
        } else if (file != null) {
            file.copyTo(sent, target, index, count);
        } else {
            slice.memory().copyTo(slice.start() + sent, target, index, count);
        }
        sent += count;
    }

    void release() {
        if (slice != null) {
            slice.endLoan(this);
            slice.unpin();
        }
    }
}
