package io.reactorrdma.internal.protocol;

import io.reactorrdma.error.AccessException;
import io.reactorrdma.internal.link.Effect;
import io.reactorrdma.internal.link.Piece;
import io.reactorrdma.internal.link.Queues;
import io.reactorrdma.internal.wire.Frames;
import io.reactorrdma.internal.wire.Requests;
import io.reactorrdma.internal.wire.Texts;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;

/** The initiator's side of the operations that are not native: the requests in flight, which are answered in order. */
final class Requester {
    // These bound what waits in either end's control queue.
    private static final int MAX_REQUESTS = 256;
    private static final int MAX_BYTES = 256 << 10;

    private final Queues queues;
    private final ControlQueue control;
    private final ArrayDeque<Piece> inFlight = new ArrayDeque<>();
    private int bytesInFlight;

    Requester(Queues queues, ControlQueue control) {
        this.queues = queues;
        this.control = control;
    }

    boolean admits(Effect effect) {
        return inFlight.size() < MAX_REQUESTS && bytesInFlight < MAX_BYTES && queues.admits(effect);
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
                .putLong(index + Requests.OPERAND, kind == Requests.FLUSH_VISIBLE ? step.length : step.operand)
                .putLong(index + Requests.COMPARE, step.compare);
        if (carried > 0) {
            step.copyOut(position, control.bytes(), index + Requests.HEADER, carried);
        }
        Piece piece = queues.request(operation, effectOf(kind), length);
        inFlight.add(piece);
        bytesInFlight += length;
        return piece;
    }

    static Effect effectOf(int kind) {
        return kind == Requests.READ ? Effect.SUPPLIED_READ : Effect.SUPPLIED;
    }

    void onAnswer(ByteBuffer bytes, int index, int size) {
        Frames.require(size >= Requests.ANSWER_HEADER && !inFlight.isEmpty(), "an answer belongs to no request");
        Piece piece = inFlight.remove();
        bytesInFlight -= piece.length();
        RemoteOperation<?> operation = (RemoteOperation<?>) piece.operation();
        int body = index + Requests.ANSWER_HEADER;
        int length = size - Requests.ANSWER_HEADER;
        if (bytes.getInt(index) == 0) {
            operation.onAnswer(piece, bytes, body, length);
        } else {
            operation.stop(new AccessException(
                    "The peer could not do it: " + Texts.printable(bytes, body, length), operation.outcome()));
        }
        queues.complete(piece);
    }
}
