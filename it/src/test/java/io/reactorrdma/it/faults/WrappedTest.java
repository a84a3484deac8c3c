package io.reactorrdma.it.faults;

import static io.reactorrdma.it.support.Checks.await;
import static io.reactorrdma.it.support.Checks.failure;
import static io.reactorrdma.it.support.Checks.pattern;
import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.Listener;
import io.reactorrdma.Rdma;
import io.reactorrdma.connection.Message;
import io.reactorrdma.connection.RemoteRegion;
import io.reactorrdma.endpoint.Endpoint;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.error.InvalidStateException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.it.support.Checks;
import io.reactorrdma.it.support.Rig;
import io.reactorrdma.it.support.Watched;
import io.reactorrdma.it.support.Where;
import io.reactorrdma.memory.Access;
import io.reactorrdma.memory.Region;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;

/** Buffers that stay their owner's: taken back under traffic, or backed by a file that shrinks. */
class WrappedTest extends Fault {
    private static final int LENGTH = 200_000;

    private final ByteBuffer mine = ByteBuffer.allocateDirect(LENGTH);

    private Region wrap(Rdma side, ByteBuffer buffer) {
        return rig.keepRegion(side.wrap(buffer));
    }

    private void assertUntouched() {
        assertThat(mine.mismatch(ByteBuffer.allocate(LENGTH)))
                .as("a byte that landed")
                .isEqualTo(-1);
    }

    @Test
    void aReadThatIsAnsweredAfterTheCloseLandsNowhere() {
        Rig.Pair pair = rig.pair();
        Region source = wrap(rig.serverSide, ByteBuffer.allocateDirect(LENGTH).put(0, pattern(1, LENGTH)));
        RemoteRegion remote = rig.share(pair, source, Access.READ).remote();
        Region target = wrap(rig.clientSide, mine);
        Runnable resumeOwner = rig.pause(pair.server().scheduler());
        Watched<Void> read = Watched.of(remote.read(0, target));
        Checks.awaitPass(pair.client().scheduler());

        target.close();
        mine.put(0, new byte[LENGTH]);
        resumeOwner.run();

        await(target.idle());
        assertUntouched();
        // A device answers without the owner's poller, and may have been in time.
        assertThat(read.await().error() instanceof RdmaException || Where.transport() == Transport.VERBS)
                .isTrue();
    }

    @Test
    void aMessageThatWaitsIsNotSentWithTheBuffersNextContents() {
        Rig.Pair pair = rig.pair(rig.server().receiveWindow(4096), rig.client());
        Region source = wrap(rig.clientSide, mine);
        Watched<Void> sent = Watched.of(pair.client().send(Message.of(source)));
        rig.settle(pair);

        source.close();

        assertThat(sent.await().error()).hasMessageContaining("idle()");
        assertThat(await(pair.client()
                                .send(Message.of("next"))
                                .then(pair.server().receive().next()))
                        .asString())
                .isEqualTo("next");
    }

    @Test
    void closingExposedMemoryWaitsForNoPeer() {
        Rig.Pair pair = rig.pair();
        Region exposed = wrap(rig.serverSide, mine);
        RemoteRegion remote = rig.share(pair, exposed, Access.WRITE).remote();
        CompletableFuture<Watched<Void>> subscribed = new CompletableFuture<>();
        CompletableFuture<Void> resumePeer =
                new CompletableFuture<Void>().orTimeout(Checks.TIMEOUT.toSeconds(), TimeUnit.SECONDS);
        // In one task, so that the peer posts the write before it hears of the close.
        pair.client().scheduler().schedule(() -> {
            subscribed.complete(Watched.of(remote.write(0, ByteBuffer.wrap(pattern(1, LENGTH)))));
            resumePeer.join();
        });
        Watched<Void> write = await(subscribed);

        exposed.close();
        resumePeer.complete(null);

        assertThat(write.await().error()).isInstanceOf(RdmaException.class);
        assertUntouched();
    }

    @Test
    void aPollerThatCannotWaitForADeviceIsToldOfIdle() {
        Listener listener = rig.listen(
                rig.server().handleEndpoint(e -> e.accept(new byte[0]).then(e.onDispose())));
        Endpoint endpoint = rig.keep(await(rig.client().endpoint(listener.address())));
        await(endpoint.connect(new byte[0]));
        Region target = wrap(rig.clientSide, mine);
        Watched<?> receive = Watched.of(endpoint.receive(target));
        Scheduler poller = rig.pair().client().scheduler();
        rig.settle(rig.pair());

        Mono<Void> close = Mono.<Void>fromRunnable(target::close).subscribeOn(poller);
        assertThat(failure(InvalidStateException.class, close)).hasMessageContaining("idle()");

        await(target.idle());
        assertThat(receive.await().error()).hasMessageContaining("wrapped buffer");
    }

    @Test
    void aTruncatedFileFailsWhatTouchesItAndNothingElse() throws IOException {
        Path path = Files.createTempFile(Path.of("/dev/shm"), "mapped", "");
        try (FileChannel file = FileChannel.open(
                path, StandardOpenOption.READ, StandardOpenOption.WRITE, StandardOpenOption.DELETE_ON_CLOSE)) {
            Region mapped = wrap(rig.serverSide, file.map(FileChannel.MapMode.READ_WRITE, 0, LENGTH));
            Rig.Pair pair = rig.pair();
            RemoteRegion theirs =
                    rig.share(pair, mapped, Access.READ, Access.WRITE).remote();
            RemoteRegion plain = rig.share(
                            new Rig.Pair(pair.client(), pair.server()),
                            rig.region(rig.clientSide, pattern(1, LENGTH)),
                            Access.values())
                    .remote();
            await(Mono.when(plain.read(0, mapped), plain.write(0, mapped)));
            Checks.assertSame(await(theirs.read(0, LENGTH)).array(), pattern(1, LENGTH));
            Checks.assertSame(await(plain.read(0, LENGTH)).array(), pattern(1, LENGTH));

            file.truncate(0);

            Stream.of(
                            theirs.read(0, LENGTH),
                            theirs.write(0, ByteBuffer.allocate(8)),
                            theirs.atomicWrite(0, 1),
                            plain.read(0, mapped),
                            plain.write(0, mapped),
                            pair.server().send(Message.of(mapped)),
                            pair.server().expose(mapped, Access.ATOMIC),
                            Mono.fromSupplier(() -> mapped.fetchAndAdd(0, 1)))
                    .forEach(operation ->
                            assertThat(failure(RdmaException.class, operation)).hasMessageContaining("truncated"));
            rig.settle(pair);
        }
    }
}
