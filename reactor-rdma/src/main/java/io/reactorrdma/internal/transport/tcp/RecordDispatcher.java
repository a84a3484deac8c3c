package io.reactorrdma.internal.transport.tcp;

import static io.reactorrdma.internal.transport.Violations.require;
import static java.util.Objects.requireNonNull;

import io.reactorrdma.error.ProtocolViolationException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.transport.ChannelContext;
import io.reactorrdma.internal.transport.ChannelErrors;
import io.reactorrdma.internal.transport.TransportEndpoint;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** Hands each record of a connection to its part. */
final class RecordDispatcher implements RecordReader.Sink {
    /** What takes the record that answers a connect. */
    interface Answer {
        void onAnswer(boolean accepted, byte[] privateData);
    }

    private final TransportEndpoint endpoint;
    private final ChannelContext context;
    private final RecordWriter writer;
    private final TcpSendQueue sends;
    private final TcpWindows windows;
    private @Nullable Receiver receiver;

    /** Null unless we wait for one. */
    private @Nullable Answer answer;

    RecordDispatcher(TransportEndpoint endpoint, RecordWriter writer, TcpSendQueue sends, TcpWindows windows) {
        this.endpoint = endpoint;
        this.writer = writer;
        this.sends = sends;
        this.windows = windows;
        context = endpoint.context();
    }

    void setReceiver(Receiver value) {
        receiver = value;
    }

    Receiver receiver() {
        return requireNonNull(receiver);
    }

    void awaitAnswer(Answer taker) {
        answer = taker;
    }

    @Override
    public boolean isOpen() {
        return !context.isStopping();
    }

    @Override
    public ByteBuffer @Nullable [] onHeader(RecordHeader header) {
        if (!context.wasConnected()) {
            require(
                    answer != null
                            && (header.type == Records.ACCEPT || header.type == Records.REJECT)
                            && header.length <= Records.MAX_PRIVATE_DATA,
                    "its handshake is out of order");
            return null;
        }
        return switch (header.type) {
            case Records.SEND -> receiver().onSend(header);
            case Records.WRITE -> windows.onWrite(header);
            case Records.READ_DATA -> sends.onReadHeader(header.length);
            case Records.READ, Records.ACK, Records.CREDIT, Records.NAK -> {
                require(header.length == 0, "a record has the wrong length");
                yield null;
            }
            default -> throw new ProtocolViolationException("it sent a record of type " + header.type);
        };
    }

    @Override
    public void onPlaced(RecordHeader header) {
        if (header.type == Records.READ_DATA) {
            sends.onReadPlaced();
            return;
        }
        if (header.type == Records.WRITE) {
            windows.onWritten();
        }
        acknowledge(header);
        if (header.type == Records.SEND || header.has(Records.IMMEDIATE)) {
            receiver().onPlaced(header);
        }
    }

    private void acknowledge(RecordHeader header) {
        if (header.type == Records.WRITE || header.has(Records.SIGNALLED)) {
            writer.oweAck();
        }
    }

    @Override
    public void onWhole(RecordHeader header, ByteBuffer bytes, int index) {
        switch (header.type) {
            case Records.SEND -> {
                acknowledge(header);
                receiver().onPacket(header, bytes, index);
            }
            case Records.READ -> windows.onRead(header);
            case Records.READ_DATA -> sends.onReadStaged(bytes, index);
            case Records.ACK -> sends.onAck(header.value);
            case Records.CREDIT -> sends.onCredits(header.value);
            case Records.NAK -> {
                RdmaException error = ChannelErrors.refused(
                        context.peer(), endpoint.listener().checksOperations(), "");
                sends.onRefused(error);
                throw error;
            }
            default -> {
                Answer taker = requireNonNull(answer);
                answer = null;
                taker.onAnswer(header.type == Records.ACCEPT, header.privateData(bytes, index));
            }
        }
    }
}
