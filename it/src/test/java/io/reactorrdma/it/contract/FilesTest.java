package io.reactorrdma.it.contract;

import static io.reactorrdma.it.support.Checks.assertSame;
import static io.reactorrdma.it.support.Checks.await;
import static io.reactorrdma.it.support.Checks.bytesOf;
import static io.reactorrdma.it.support.Checks.failure;
import static io.reactorrdma.it.support.Checks.pattern;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Message;
import io.reactorrdma.connection.RemoteRegion;
import io.reactorrdma.error.AccessException;
import io.reactorrdma.error.InvalidArgumentException;
import io.reactorrdma.error.InvalidStateException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.error.RequestFailedException;
import io.reactorrdma.error.StorageException;
import io.reactorrdma.it.support.Checks;
import io.reactorrdma.it.support.ConnectionFixture;
import io.reactorrdma.memory.Access;
import io.reactorrdma.memory.Region;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import reactor.core.Disposable;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;

/** Serving files, batches across regions, and reads into a caller's buffer. */
class FilesTest extends Contract {
    private static final int LENGTH = 700_000;

    @TempDir
    Path folder;

    private Path file(int seed) throws IOException {
        return Files.write(folder.resolve("file " + seed), pattern(seed, LENGTH));
    }

    private static void resize(Path path, long length) throws IOException {
        try (RandomAccessFile file = new RandomAccessFile(path.toFile(), "rw")) {
            file.setLength(length);
        }
    }

    private RemoteRegion serve(ConnectionFixture.Pair pair, Path path) {
        return fixture.share(pair, fixture.keepRegion(fixture.serverSide.mapReadOnly(path)), Access.READ)
                .remote();
    }

    @Test
    void aBatchReadsRangesOfFilesAndMemoryAndWritesInOrder() throws IOException {
        ConnectionFixture.Pair pair = fixture.pair();
        List<RemoteRegion> regions = List.of(
                serve(pair, file(0)),
                serve(pair, file(1)),
                fixture.share(pair, fixture.region(fixture.serverSide, pattern(2, LENGTH)), Access.READ, Access.WRITE)
                        .remote());
        List<byte[]> contents = List.of(pattern(0, LENGTH), pattern(1, LENGTH), pattern(2, LENGTH));
        SplittableRandom random = new SplittableRandom(Checks.SEED);
        Region target = fixture.region(fixture.clientSide, 300 * 4096);
        ByteBuffer expected = ByteBuffer.allocate((int) target.length());
        Connection.Batch batch = pair.client().batch();
        for (int i = 0; i < 300; i++) {
            int which = i / 7 % 3;
            int length = random.nextInt(4097);
            int offset = random.nextInt(LENGTH - length);
            batch = batch.read(regions.get(which), offset, target.slice(expected.position(), length));
            expected.put(contents.get(which), offset, length);
        }
        ByteBuffer last = ByteBuffer.allocate(3);
        RemoteRegion memory = regions.get(2);

        await(batch.write(memory, 0, target.slice(0, 2))
                .write(memory, 2, ByteBuffer.wrap(new byte[] {9}))
                .read(memory, 0, last)
                .execute());
        assertSame(bytesOf(target), expected.array());
        assertThat(last.array()).containsExactly(expected.get(0), expected.get(1), 9);
    }

    @Test
    void aBatchWithAMistakeDoesNothing() throws IOException {
        ConnectionFixture.Pair pair = fixture.pair();
        ConnectionFixture.Shared memory = fixture.share(pair, 8);
        ConnectionFixture.Shared revoked = fixture.share(pair, 8);
        await(revoked.grant().revoke());
        ByteBuffer data = ByteBuffer.wrap(new byte[] {1});
        Connection.Batch batch = pair.client().batch().write(memory.remote(), 0, data);

        for (RemoteRegion wrong : List.of(serve(pair, file(0)), revoked.remote())) {
            assertThat(failure(
                                    AccessException.class,
                                    batch.write(wrong, 0, data).execute())
                            .outcome())
                    .isEqualTo(RdmaException.Outcome.NOT_PERFORMED);
        }
        RemoteRegion foreign = fixture.share(fixture.pair(), 8).remote();
        assertThatThrownBy(() -> batch.write(foreign, 0, data).execute().subscribe())
                .hasMessageContaining("another connection");
        failure(InvalidArgumentException.class, pair.client().batch().execute());
        assertThat(await(memory.remote().read(0, 8)).getLong()).isZero();
        await(memory.grant().revoke());
    }

    @Test
    void aFileOfAnySizeIsServedAndNeverWritten() throws IOException {
        Path path = folder.resolve("sparse");
        long far = (5L << 30) - 8;
        try (RandomAccessFile file = new RandomAccessFile(path.toFile(), "rw")) {
            file.seek(far);
            file.write(pattern(1, 8));
        }
        ConnectionFixture.Pair pair = fixture.pair();
        Region region = fixture.keepRegion(fixture.serverSide.mapReadOnly(path));
        RemoteRegion remote = fixture.share(pair, region, Access.READ).remote();

        assertThat(remote.length()).isEqualTo(far + 8);
        assertSame(await(remote.read(far, 8)).array(), pattern(1, 8));
        assertSame(bytesOf(region.slice(far, 8)), pattern(1, 8));
        assertThatThrownBy(() -> region.putByte(0, (byte) 1)).isInstanceOf(InvalidStateException.class);
        failure(InvalidStateException.class, pair.server().expose(region, Access.WRITE));
        assertThat(serve(pair, Files.createFile(folder.resolve("empty"))).length())
                .isZero();
        for (Path wrong : List.of(folder.resolve("missing"), folder)) {
            assertThatThrownBy(() -> fixture.serverSide.mapReadOnly(wrong))
                    .isInstanceOf(StorageException.class)
                    .hasMessageContaining(wrong.toString());
        }
        assertThat(folder.resolve("missing")).doesNotExist();
    }

    @Test
    void aFileIsSentWrittenAndRepliedWithUntilItShrinksWhichFailsOnlyWhatIsMissing() throws IOException {
        Path path = file(1);
        Region file = fixture.keepRegion(fixture.serverSide.mapReadOnly(path));
        ConnectionFixture.Pair pair = fixture.pair(
                fixture.server().handle(c -> c.respond(request -> Mono.just(Message.of(file)))), fixture.client());
        RemoteRegion remote = fixture.share(pair, file, Access.READ).remote();
        Region copy = fixture.region(fixture.clientSide, LENGTH);
        RemoteRegion clients = await(pair.server()
                .remoteRegion(await(pair.client().expose(copy, Access.WRITE)).descriptor()));
        Sinks.Many<Message> received = Sinks.many().replay().all();
        pair.client().receive().onErrorComplete().subscribe(received::tryEmitNext);

        assertSame(await(pair.client().request(numbered(0))).asByteArray(), pattern(1, LENGTH));
        await(clients.write(0, file).then(pair.server().send(Message.of(file))));
        assertSame(await(received.asFlux().next()).asByteArray(), pattern(1, LENGTH));
        assertSame(bytesOf(copy), pattern(1, LENGTH));

        // Within the last page, where a mapping would show zeros; and by whole pages, where it would fault.
        for (int length : new int[] {LENGTH - 1, 1000}) {
            resize(path, length);
            assertThat(failure(AccessException.class, remote.read(LENGTH - 100, 100)))
                    .hasMessageContaining("shorter")
                    .hasMessageNotContaining(folder.toString());
            failure(RequestFailedException.class, pair.client().request(numbered(0)));
            failure(RdmaException.class, pair.server().send(Message.of(file)));
            failure(RdmaException.class, clients.write(0, file));
            assertSame(await(remote.read(0, 1000)).array(), Arrays.copyOf(pattern(1, LENGTH), 1000));
        }
        await(pair.server().send(Message.of(file.slice(0, 10))));
        assertThat(await(received.asFlux().elementAt(1)).length()).isEqualTo(10);
    }

    @Test
    void aCallersBufferIsFilledAndNothingLandsInItAfterACancel() {
        ConnectionFixture.Pair pair = fixture.pair();
        RemoteRegion remote = fixture.share(pair, fixture.region(fixture.serverSide, pattern(1, LENGTH)), Access.READ)
                .remote();
        ByteBuffer buffer = ByteBuffer.allocateDirect(LENGTH + 2).position(1).limit(LENGTH + 1);

        await(remote.read(0, buffer));
        assertThat(buffer).isEqualTo(ByteBuffer.wrap(pattern(1, LENGTH)));
        assertThat(List.of(buffer.get(0), buffer.duplicate().clear().get(LENGTH + 1)))
                .containsOnly((byte) 0);
        assertThatThrownBy(() -> remote.read(0, buffer.asReadOnlyBuffer()).subscribe())
                .isInstanceOf(InvalidArgumentException.class);

        for (int i = 0; i < 5; i++) {
            Disposable read = remote.read(0, buffer).subscribe();
            await(Mono.empty().subscribeOn(pair.client().scheduler()));
            read.dispose();
            buffer.put(1, new byte[LENGTH]);
            await(remote.read(0, 1));
            assertThat(buffer.mismatch(ByteBuffer.allocate(LENGTH)))
                    .as("the first byte that landed late")
                    .isEqualTo(-1);
        }
    }
}
