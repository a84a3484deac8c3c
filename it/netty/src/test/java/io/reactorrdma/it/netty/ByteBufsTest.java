package io.reactorrdma.it.netty;

import static io.reactorrdma.it.netty.Recorder.pattern;
import static io.reactorrdma.it.netty.Wiring.await;
import static io.reactorrdma.it.netty.Wiring.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.ByteBufUtil;
import io.reactorrdma.Rdma;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.RemoteRegion;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.memory.Access;
import io.reactorrdma.memory.Region;
import io.reactorrdma.netty.ByteBufs;
import io.reactorrdma.testing.Unhurried;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import reactor.core.Disposable;

@ExtendWith(NoLeaksOnTransport.class)
class ByteBufsTest {
    private static final int LENGTH = 2 << 20;

    private final Rdma rdma = Rdma.builder().build();
    private final CompletableFuture<Connection> accepted = new CompletableFuture<>();
    private final Connection connection = Unhurried.client(rdma)
            .connectNow(Unhurried.server(rdma)
                    .doOnConnection(accepted::complete)
                    .bindNow(System.getProperty("it.address", "shm://" + UUID.randomUUID()))
                    .address());

    @AfterEach
    void end() {
        rdma.dispose();
    }

    private static ByteBuf empty(String kind) {
        ByteBufAllocator allocator = ByteBufAllocator.DEFAULT;
        return switch (kind) {
            case "heap" -> allocator.heapBuffer();
            case "direct" -> allocator.directBuffer();
            default -> allocator.compositeDirectBuffer().capacity(10).capacity(20);
        };
    }

    @ParameterizedTest
    @ValueSource(strings = {"heap", "direct", "composite"})
    void aBufferThatItsOwnerHasReleasedIsSentWhole(String kind) {
        ByteBuf buffer = empty(kind).writeByte(1).writeBytes(pattern(LENGTH)).skipBytes(1);
        CompletableFuture<Void> sent =
                ByteBufs.withMessage(rdma, buffer, connection::send).toFuture();
        assertThat(buffer.release()).as("whether it was copied").isEqualTo(!kind.equals("direct"));

        assertThat(await(accepted).receive().blockFirst(Unhurried.WAIT).asByteArray())
                .isEqualTo(pattern(LENGTH));
        await(sent);
        eventually(() -> buffer.refCnt() == 0);
    }

    @Test
    void aCancelledSendRetainsItsBufferUntilThePollerHasLetGo() {
        ByteBuf buffer = empty("direct").writeBytes(pattern(LENGTH));
        Disposable sending =
                ByteBufs.withMessage(rdma, buffer, connection::send).subscribe();
        CompletableFuture<Void> resume = Wiring.block(connection.scheduler()::schedule);
        sending.dispose();

        assertThat(buffer.release()).isFalse();
        resume.complete(null);
        eventually(() -> buffer.refCnt() == 0);
        assertThat(connection.isDisposed()).isFalse();
    }

    @ParameterizedTest
    @ValueSource(strings = {"heap", "direct", "composite"})
    void aReadAppendsAndOneThatFailsOrIsCancelledDoesNot(String kind) {
        Region region = rdma.allocate(LENGTH);
        region.put(0, pattern(LENGTH));
        await(accepted).expose("bytes", region, Access.READ).block(Unhurried.WAIT);
        RemoteRegion remote = connection.remoteRegion("bytes").block(Unhurried.WAIT);
        ByteBuf target = empty(kind).writeByte(1);

        assertThatThrownBy(() -> ByteBufs.read(remote, LENGTH, target, 1).block(Unhurried.WAIT))
                .isInstanceOf(RdmaException.class);
        CompletableFuture<Void> resume = Wiring.block(connection.scheduler()::schedule);
        Disposable reading = ByteBufs.read(remote, 0, target, LENGTH).subscribe();
        assertThat(target.refCnt()).isEqualTo(2);
        reading.dispose();
        resume.complete(null);
        ByteBufs.read(remote, 0, target, LENGTH).block(Unhurried.WAIT);

        assertThat(ByteBufUtil.getBytes(target.skipBytes(1))).isEqualTo(pattern(LENGTH));
        assertThat(target.release()).isTrue();
    }
}
