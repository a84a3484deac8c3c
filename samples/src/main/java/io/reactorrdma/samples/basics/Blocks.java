package io.reactorrdma.samples.basics;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.Listener;
import io.reactorrdma.Rdma;
import io.reactorrdma.RdmaClient;
import io.reactorrdma.RdmaServer;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Message;
import io.reactorrdma.connection.RemoteRegion;
import io.reactorrdma.error.RequestFailedException;
import io.reactorrdma.memory.Access;
import io.reactorrdma.memory.Region;
import io.reactorrdma.memory.Slice;
import io.reactorrdma.samples.support.Failure;
import io.reactorrdma.samples.support.InputFiles;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** A server that exposes files as they are, and a client that reads many ranges of them as one batch. */
@Command(name = "blocks", description = "Many small ranges of some files are read as one batch.")
public final class Blocks extends BothEnds {
    private static final int RANGES = 10_000;
    private static final int LONGEST_RANGE = 4096;

    @Parameters(paramLabel = "FILE", description = "The files to serve. Default: one of the JDK's.")
    List<Path> files = List.of(InputFiles.byDefault());

    private record Range(int file, long offset, ByteBuffer target) {}

    @Override
    void run(Rdma serverSide, Rdma clientSide) throws IOException {
        List<Region> regions = files.stream().map(serverSide::mapReadOnly).toList();
        // A request names a file, and its reply is the leave to read that.
        Listener server = RdmaServer.create(serverSide)
                .handle(c -> c.respond(request -> {
                    int index = files.stream().map(Path::toString).toList().indexOf(request.asString());
                    return index < 0
                            ? Mono.error(new RequestFailedException("There is no such file."))
                            : c.expose(regions.get(index), Access.READ).map(grant -> Message.wrap(grant.descriptor()));
                }))
                .bindNow(address);

        Connection connection = RdmaClient.create(clientSide).connectNow(server.address());
        List<RemoteRegion> remotes = requireNonNull(Flux.fromIterable(files)
                .flatMapSequential(file -> connection.request(Message.of(file.toString())))
                .concatMap(descriptor -> connection.remoteRegion(descriptor.asByteArray()))
                .collectList()
                .block());

        ByteBuffer memory = ByteBuffer.allocateDirect(RANGES * LONGEST_RANGE);
        List<Range> ranges = new ArrayList<>();
        Connection.Batch batch = connection.batch();
        ThreadLocalRandom random = ThreadLocalRandom.current();
        for (int i = 0; i < RANGES; i++) {
            RemoteRegion remote = remotes.get(i % remotes.size());
            int length = (int) Math.min(remote.length(), random.nextInt(256, LONGEST_RANGE));
            Range range = new Range(
                    i % remotes.size(),
                    random.nextLong(remote.length() - length + 1),
                    memory.slice(i * LONGEST_RANGE, length));
            ranges.add(range);
            batch = batch.read(remote, range.offset, range.target);
        }
        batch.execute().block();
        connection.close().block();

        for (Range range : ranges) {
            Slice original = regions.get(range.file).slice(range.offset, range.target.remaining());
            Failure.require(original.asByteBuffer().equals(range.target), "A range is not what its file holds.");
        }
        System.out.println(RANGES + " ranges of " + files.size() + (files.size() == 1 ? " file, " : " files, ")
                + ranges.stream().mapToLong(range -> range.target.remaining()).sum() + " bytes, came whole over "
                + connection.transport());
    }
}
