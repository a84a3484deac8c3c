package io.reactorrdma.internal.protocol;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.error.AccessException;
import io.reactorrdma.internal.link.Effect;
import io.reactorrdma.internal.link.Piece;
import io.reactorrdma.internal.link.Queues;
import io.reactorrdma.internal.wire.Frames;
import io.reactorrdma.internal.wire.Requests;
import io.reactorrdma.internal.wire.Texts;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.Map;

/** The initiator's side of the operations that are not native: the requests in flight, and their answers. */
final class Requester {
    /** Bounds what waits in either end's control queue. */
    private static final int MAX_BYTES = 256 << 10;

    private final Queues queues;
    private final ControlQueue control;
    private final ArrayDeque<Piece> inFlight = new ArrayDeque<>();

    /** By ticket. They end when their syncs do, and the others are answered in order. */
    private final Map<Long, Piece> persisting = new HashMap<>();

    private long lastTicket;
    private int bytesInFlight;

    /** What has come of the oldest request, if that is a read. */
    private int bytesRead;

    Requester(Queues queues, ControlQueue control) {
        this.queues = queues;
        this.control = control;
    }

    boolean admits(Effect effect) {
        int count = effect == Effect.PERSIST ? persisting.size() : inFlight.size();
        return count < Requests.MAX_IN_FLIGHT && bytesInFlight < MAX_BYTES && queues.admits(effect);
    }

    /** Queues a request for the {@code length} bytes of a step that start at {@code position}. */
    Piece request(RemoteOperation<?> operation, int kind, Step<?> step, long position, int length) {
        int carried = kind == Requests.WRITE ? length : 0;
        int index = control.add(Frames.REQUEST, Requests.HEADER + carried);
        control.bytes()
                .putInt(index + Requests.KIND, kind)
                .putInt(index + Requests.LENGTH, length)
                .putLong(index + Requests.GRANT, step.grant.offer().id())
                .putLong(index + Requests.OFFSET, step.offset + position)
                .putLong(index + Requests.OPERAND, step.verb == Verb.FLUSH ? step.length() : step.operand)
                .putLong(index + Requests.COMPARE, kind == Requests.PERSIST ? ++lastTicket : step.compare());
        if (carried > 0) {
            step.copyOut(position, control.bytes(), index + Requests.HEADER, carried);
        }
        Piece piece = queues.request(operation, effectOf(kind), length);
        if (kind == Requests.PERSIST) {
            persisting.put(lastTicket, piece);
        } else {
            inFlight.add(piece);
            bytesInFlight += length;
        }
        return piece;
    }

    static Effect effectOf(int kind) {
        return switch (kind) {
            case Requests.READ -> Effect.SUPPLIED_READ;
            case Requests.PERSIST -> Effect.PERSIST;
            default -> Effect.SUPPLIED;
        };
    }

    void onAnswer(ByteBuffer bytes, int index, int size) {
        Frames.require(size >= Requests.ANSWER_HEADER && !inFlight.isEmpty(), "an answer belongs to no request");
        end(removeOldest(), bytes, index, size);
    }

    void onReadData(ByteBuffer bytes, int index, int length) {
        Frames.require(
                !inFlight.isEmpty() && length <= inFlight.element().length() - bytesRead, "bytes belong to no request");
        Piece piece = inFlight.element();
        ((RemoteOperation<?>) piece.operation()).onRead(piece, bytesRead, bytes, index, length);
        bytesRead += length;
        if (bytesRead == piece.length()) {
            queues.complete(removeOldest());
        }
    }

    private Piece removeOldest() {
        Piece piece = inFlight.remove();
        bytesInFlight -= piece.length();
        bytesRead = 0;
        return piece;
    }

    void onPersisted(ByteBuffer bytes, int index, int size) {
        Piece piece = size < Long.BYTES + Requests.ANSWER_HEADER ? null : persisting.remove(bytes.getLong(index));
        Frames.require(piece != null, "an answer belongs to no request");
        end(requireNonNull(piece), bytes, index + Long.BYTES, size - Long.BYTES);
    }

    private void end(Piece piece, ByteBuffer bytes, int index, int size) {
        RemoteOperation<?> operation = (RemoteOperation<?>) piece.operation();
        int body = index + Requests.ANSWER_HEADER;
        int length = size - Requests.ANSWER_HEADER;
        if (bytes.getInt(index) == 0) {
            operation.onAnswer(piece, bytes, body, length);
        } else if (bytes.getInt(index) == Requests.STORAGE_FAILED) {
            String reason = Texts.printable(bytes, body, length);
            operation.stop(RemoteGrant.storageError(reason, operation.outcome()));
            operation.grant().onStorageFailed(reason);
        } else {
            operation.stop(new AccessException(
                    "The peer could not do it: " + Texts.printable(bytes, body, length), operation.outcome()));
        }
        queues.complete(piece);
    }
}
