package io.reactorrdma.internal.transport.tcp;

import static io.reactorrdma.internal.transport.Violations.require;
import static java.util.Objects.requireNonNull;

import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.transport.ChannelContext;
import io.reactorrdma.internal.transport.ChannelErrors;
import io.reactorrdma.internal.transport.Operation;
import io.reactorrdma.internal.transport.WorkRequest;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;

/** The receives that an endpoint has posted. The peer is given a credit for each, so no send waits in the socket. */
public final class TcpReceiveQueue implements Receiver {
    private final ChannelContext context;
    private final RecordWriter writer;
    private final ArrayDeque<TcpWork> posted = new ArrayDeque<>();

    TcpReceiveQueue(ChannelContext context, RecordWriter writer) {
        this.context = context;
        this.writer = writer;
    }

    public WorkRequest post(Operation owner, ByteBuffer[] targets) {
        TcpWork work = new TcpWork(owner, Verb.RECEIVE, TcpWork.lengthOf(targets), targets);
        posted.add(work);
        writer.oweCredits(1);
        return work;
    }

    private TcpWork next() {
        require(!posted.isEmpty(), "it sent a message that it had no credit for");
        return posted.element();
    }

    @Override
    public ByteBuffer[] onSend(RecordHeader header) {
        TcpWork work = next();
        if (header.length > work.length()) {
            RdmaException error = ChannelErrors.ofShortReceive(context.peer(), "");
            work.owner.blame(error);
            writer.refuse();
            throw error;
        }
        ByteBuffer[] targets = requireNonNull(work.targets);
        int left = header.length;
        for (ByteBuffer target : targets) {
            left -= target.limit(Math.min(left, target.limit())).limit();
        }
        return targets;
    }

    @Override
    public void onPlaced(RecordHeader header) {
        TcpWork work = next();
        posted.remove();
        work.completeReceive(header);
    }
}
