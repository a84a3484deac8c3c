package io.reactorrdma.internal.protocol.rma;

import static io.reactorrdma.internal.transport.Violations.require;
import static java.util.Objects.requireNonNull;

import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.error.AccessException;
import io.reactorrdma.internal.protocol.codec.ControlQueue;
import io.reactorrdma.internal.protocol.codec.Frames;
import io.reactorrdma.internal.protocol.codec.RmaFrames;
import io.reactorrdma.internal.protocol.codec.TextCodec;
import io.reactorrdma.internal.transport.Operation;
import io.reactorrdma.internal.transport.RmaOp;
import io.reactorrdma.internal.transport.WorkRequest;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The initiator's side of the operations that are not native: the requests in flight, and their answers. */
public final class EmulatedRmaRequester {
    /** Bounds what waits in either end's control queue. */
    private static final int MAX_BYTES = 256 << 10;

    private final ControlQueue control;
    private final ArrayDeque<Request> inFlight = new ArrayDeque<>(0);

    /** By ticket. They end when their syncs do, and the others are answered in order. */
    private final Map<Long, Request> persisting = new HashMap<>();

    private long lastTicket;
    private int bytesInFlight;

    /** What has come of the oldest request, if that is a read. */
    private int bytesRead;

    /** A REQUEST frame that has yet to be answered. */
    static final class Request extends WorkRequest {
        final Operation owner;
        final int kind;

        /** Why the owner's file has failed, if the answer says that it has. */
        @Nullable
        String storageFailure;

        private Request(Operation owner, Verb verb, int kind, int length) {
            this.owner = owner;
            this.kind = kind;
            set(verb, length);
        }
    }

    public EmulatedRmaRequester(ControlQueue control) {
        this.control = control;
    }

    boolean hasRoom(int kind) {
        int count = kind == RmaFrames.PERSIST ? persisting.size() : inFlight.size();
        return count < RmaFrames.MAX_IN_FLIGHT && bytesInFlight < MAX_BYTES;
    }

    /** Queues a request for the {@code length} bytes of an operation that start at {@code position}. */
    Request request(Operation owner, long grant, int kind, RmaOp op, long position, int length) {
        int carried = kind == RmaFrames.WRITE ? length : 0;
        long operand =
                switch (kind) {
                    case RmaFrames.FLUSH_VISIBLE, RmaFrames.PERSIST -> op.length();
                    case RmaFrames.NOTIFY -> op.immediate();
                    default -> op.operand();
                };
        int index = control.add(Frames.REQUEST, RmaFrames.HEADER + carried);
        control.bytes()
                .putInt(index + RmaFrames.KIND, kind)
                .putInt(index + RmaFrames.LENGTH, length)
                .putLong(index + RmaFrames.GRANT, grant)
                .putLong(index + RmaFrames.OFFSET, op.offset() + position)
                .putLong(index + RmaFrames.OPERAND, operand)
                .putLong(index + RmaFrames.COMPARE, kind == RmaFrames.PERSIST ? ++lastTicket : op.compare());
        if (carried > 0) {
            op.copyTo(position, control.bytes(), index + RmaFrames.HEADER, carried);
        }
        owner.onWorkPosted(false);
        Request request = new Request(owner, op.verb(), kind, length);
        if (kind == RmaFrames.PERSIST) {
            persisting.put(lastTicket, request);
        } else {
            inFlight.add(request);
            bytesInFlight += length;
        }
        return request;
    }

    public void onAnswer(ByteBuffer bytes, int index, int size) {
        require(size >= RmaFrames.ANSWER_HEADER && !inFlight.isEmpty(), "an answer belongs to no request");
        end(removeOldest(), bytes, index, size);
    }

    public void onReadData(ByteBuffer bytes, int index, int length) {
        Request request = inFlight.peek();
        require(
                request != null && request.kind == RmaFrames.READ && length <= request.length() - bytesRead,
                "bytes belong to no request");
        requireNonNull(request).owner.onData(request, bytesRead, bytes, index, length);
        bytesRead += length;
        if (bytesRead == request.length()) {
            complete(removeOldest());
        }
    }

    private Request removeOldest() {
        Request request = inFlight.remove();
        bytesInFlight -= request.length();
        bytesRead = 0;
        return request;
    }

    public void onPersisted(ByteBuffer bytes, int index, int size) {
        Request request = size < Long.BYTES + RmaFrames.ANSWER_HEADER ? null : persisting.remove(bytes.getLong(index));
        require(request != null, "an answer belongs to no request");
        end(requireNonNull(request), bytes, index + Long.BYTES, size - Long.BYTES);
    }

    private static void end(Request request, ByteBuffer bytes, int index, int size) {
        Operation owner = request.owner;
        int body = index + RmaFrames.ANSWER_HEADER;
        int length = size - RmaFrames.ANSWER_HEADER;
        int status = bytes.getInt(index);
        if (status == RmaFrames.STORAGE_FAILED) {
            request.storageFailure = TextCodec.printable(bytes, body, length);
            owner.stop(RemoteGrant.storageError(request.storageFailure, owner.outcome()));
        } else if (status != 0) {
            owner.stop(new AccessException(
                    "The peer could not do it: " + TextCodec.printable(bytes, body, length), owner.outcome()));
        } else if (request.kind == RmaFrames.FETCH_AND_ADD || request.kind == RmaFrames.COMPARE_AND_SWAP) {
            require(length == Long.BYTES, "an answer has the wrong length");
            owner.onData(request, 0, bytes, body, length);
        } else {
            require(request.kind != RmaFrames.READ, "an answer has the wrong length");
        }
        complete(request);
    }

    private static void complete(Request request) {
        request.owner.onWorkCompleted(request);
        request.owner.afterWork();
    }
}
