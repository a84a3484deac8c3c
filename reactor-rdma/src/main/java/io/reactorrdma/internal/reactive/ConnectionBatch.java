package io.reactorrdma.internal.reactive;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.RemoteRegion;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.error.InvalidArgumentException;
import io.reactorrdma.internal.protocol.rma.BatchRmaOperation;
import io.reactorrdma.internal.protocol.rma.RmaInitiator;
import io.reactorrdma.internal.protocol.rma.StepChain;
import io.reactorrdma.internal.transport.RmaOp;
import io.reactorrdma.memory.Slice;
import java.nio.ByteBuffer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;

/** Reads and writes on any of a connection's remote regions. */
final class ConnectionBatch implements Connection.Batch {
    private final RmaInitiator initiator;
    private final Recorder recorder;
    private final Transport transport;
    private final @Nullable StepChain steps;

    ConnectionBatch(RmaInitiator initiator, Recorder recorder, Transport transport, @Nullable StepChain steps) {
        this.initiator = initiator;
        this.recorder = recorder;
        this.transport = transport;
        this.steps = steps;
    }

    private Connection.Batch then(RemoteRegion region, Function<MonoRma.Target, RmaOp> step) {
        if (!(requireNonNull(region, "region") instanceof DefaultRemoteRegion ours)) {
            throw new InvalidArgumentException(
                    "A batch needs a region that this connection's remoteRegion has emitted.");
        }
        return new ConnectionBatch(
                initiator, recorder, transport, new StepChain(steps, ours.grantFor(initiator), step.apply(ours)));
    }

    @Override
    public Connection.Batch read(RemoteRegion region, long offset, Slice target) {
        return then(region, ours -> new MonoRma.SliceTransfer(ours, Verb.READ, offset, target, 0));
    }

    @Override
    public Connection.Batch read(RemoteRegion region, long offset, ByteBuffer target) {
        return then(region, ours -> new MonoRma.BufferRead(ours, offset, target));
    }

    @Override
    public Connection.Batch write(RemoteRegion region, long offset, Slice data) {
        return then(region, ours -> new MonoRma.SliceTransfer(ours, Verb.WRITE, offset, data, 0));
    }

    @Override
    public Connection.Batch write(RemoteRegion region, long offset, ByteBuffer data) {
        return then(region, ours -> new MonoRma.HeapWrite(ours, Verb.WRITE, offset, data, 0));
    }

    @Override
    public Mono<Void> execute() {
        StepChain all = steps;
        return all == null
                ? Mono.error(MonoOperation::emptyBatch)
                : recorder.time(
                        MonoOperation.of(() -> new BatchRmaOperation(initiator, all))
                                .then(),
                        transport,
                        "batch");
    }
}
