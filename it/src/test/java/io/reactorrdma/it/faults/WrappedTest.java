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
import io.reactorrdma.it.support.ConnectionFixture;
import io.reactorrdma.it.support.RecordingSubscriber;
import io.reactorrdma.it.support.TestTransport;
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
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;

/** Buffers that stay their owner's: taken back under traffic, or backed by a file that shrinks. */
class WrappedTest extends Fault {
    private static final int LENGTH = 200_000;

    private final ByteBuffer mine = ByteBuffer.allocateDirect(LENGTH);

    private Region wrap(Rdma side, ByteBuffer buffer) {
        return fixture.keepRegion(side.wrap(buffer));
    }

    private void assertUntouched() {
        assertThat(mine.mismatch(ByteBuffer.allocate(LENGTH)))
                .as("a byte that landed")
                .isEqualTo(-1);
    }

    @Test
    void aReadThatIsAnsweredAfterTheCloseLandsNowhere() {
        ConnectionFixture.Pair pair = fixture.pair();
        Region source =
                wrap(fixture.serverSide, ByteBuffer.allocateDirect(LENGTH).put(0, pattern(1, LENGTH)));
        RemoteRegion remote = fixture.share(pair, source, Access.READ).remote();
        Region target = wrap(fixture.clientSide, mine);
        Runnable resumeOwner = fixture.pause(pair.server().scheduler());
        RecordingSubscriber<Void> read = RecordingSubscriber.of(remote.read(0, target));
        Checks.awaitIteration(pair.client().scheduler());

        target.close();
        mine.put(0, new byte[LENGTH]);
        resumeOwner.run();

        await(target.idle());
        assertUntouched();
        // A device answers without the owner's poller, and may have been in time.
        assertThat(read.await().error() instanceof RdmaException || TestTransport.transport() == Transport.VERBS)
                .isTrue();
    }

    @Test
    void aMessageThatWaitsIsNotSentWithTheBuffersNextContents() {
        ConnectionFixture.Pair pair = fixture.pair(fixture.server().receiveWindow(4096), fixture.client());
        Region source = wrap(fixture.clientSide, mine);
        RecordingSubscriber<Void> sent = RecordingSubscriber.of(pair.client().send(Message.of(source)));
        fixture.settle(pair);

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
        ConnectionFixture.Pair pair = fixture.pair();
        Region exposed = wrap(fixture.serverSide, mine);
        RemoteRegion remote = fixture.share(pair, exposed, Access.WRITE).remote();
        CompletableFuture<RecordingSubscriber<Void>> subscribed = new CompletableFuture<>();
        CompletableFuture<Void> resumePeer =
                new CompletableFuture<Void>().orTimeout(Checks.TIMEOUT.toSeconds(), TimeUnit.SECONDS);
        // In one task, so that the peer posts the write before it hears of the close.
        pair.client().scheduler().schedule(() -> {
            subscribed.complete(RecordingSubscriber.of(remote.write(0, ByteBuffer.wrap(pattern(1, LENGTH)))));
            resumePeer.join();
        });
        RecordingSubscriber<Void> write = await(subscribed);

        exposed.close();
        resumePeer.complete(null);

        assertThat(write.await().error()).isInstanceOf(RdmaException.class);
        assertUntouched();
    }

    @Test
    @Tag("endpoints")
    void aPollerThatCannotWaitForADeviceIsToldOfIdle() {
        Listener listener = fixture.listen(
                fixture.server().handleEndpoint(e -> e.accept(new byte[0]).then(e.onDispose())));
        Endpoint endpoint = fixture.keep(await(fixture.client().endpoint(listener.address())));
        await(endpoint.connect(new byte[0]));
        Region target = wrap(fixture.clientSide, mine);
        RecordingSubscriber<?> receive = RecordingSubscriber.of(endpoint.receive(target));
        Scheduler poller = fixture.pair().client().scheduler();
        fixture.settle(fixture.pair());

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
            Region mapped = wrap(fixture.serverSide, file.map(FileChannel.MapMode.READ_WRITE, 0, LENGTH));
            ConnectionFixture.Pair pair = fixture.pair();
            RemoteRegion theirs =
                    fixture.share(pair, mapped, Access.READ, Access.WRITE).remote();
            RemoteRegion plain = fixture.share(
                            new ConnectionFixture.Pair(pair.client(), pair.server()),
                            fixture.region(fixture.clientSide, pattern(1, LENGTH)),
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
            fixture.settle(pair);
        }
    }
}
