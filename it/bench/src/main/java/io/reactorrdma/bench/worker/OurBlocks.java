package io.reactorrdma.bench.worker;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.Rdma;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.RemoteRegion;
import io.reactorrdma.memory.Access;
import io.reactorrdma.memory.Region;
import io.reactorrdma.samples.support.Patient;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.List;
import java.util.function.BiConsumer;
import reactor.core.publisher.Flux;

/** {@code mapReadOnly}, and {@code Connection.batch()}. */
record OurBlocks(String address) implements Ranges.Store {
    @Override
    public String serve(List<Path> files) {
        List<Region> regions = files.stream().map(Rdma.shared()::mapReadOnly).toList();
        return Patient.server(Rdma.shared())
                .handle(c -> Flux.range(0, regions.size())
                        .concatMap(i -> c.expose(i.toString(), regions.get(i), Access.READ))
                        .then(c.onDispose()))
                .bindNow(Ours.free(address))
                .address()
                .toString();
    }

    @Override
    public BiConsumer<List<Ranges.Range>, ByteBuffer> connect(String server) {
        Connection connection = Patient.client(Rdma.shared()).connectNow(server);
        List<RemoteRegion> files = requireNonNull(Flux.range(0, Ranges.FILES)
                .concatMap(i -> connection.remoteRegion(i.toString()))
                .collectList()
                .block());
        return (ranges, target) -> {
            Connection.Batch batch = connection.batch();
            for (Ranges.Range range : ranges) {
                int end = target.position() + range.length();
                batch = batch.read(files.get(range.file()), range.offset(), target.limit(end));
                target.position(end);
            }
            batch.execute().block();
        };
    }
}
