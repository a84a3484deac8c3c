package io.reactorrdma.it.scenarios;

import static io.reactorrdma.it.support.Checks.await;
import static io.reactorrdma.it.support.Checks.bytesOf;
import static io.reactorrdma.it.support.Checks.failure;
import static io.reactorrdma.it.support.Checks.pattern;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.reactorrdma.connection.Message;
import io.reactorrdma.endpoint.Completion;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.error.UnsupportedException;
import io.reactorrdma.it.support.TestTransport;
import io.reactorrdma.memory.Access;
import io.reactorrdma.memory.Gpu;
import io.reactorrdma.memory.Region;
import java.lang.annotation.Target;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import reactor.core.publisher.Mono;

/** What only some devices have. Where one does not, the test is of its refusal. */
@Tag("endpoints")
class DeviceTest extends Scenario {
    private static final boolean ON_A_CARD =
            TestTransport.transport() == Transport.VERBS && !Files.exists(Path.of("/sys/class/infiniband/rxe0"));

    @Test
    void xrcSendAndSendWithImmediateArriveOrXrcIsRefused() {
        Throwable refusal = await(fixture.server()
                .xrc()
                .handleEndpoint(endpoint -> Mono.empty())
                .bind(TestTransport.freeAddress())
                .map(fixture::keep)
                .then(Mono.<Throwable>empty())
                .onErrorResume(Mono::just));
        if (!ON_A_CARD || refusal != null) {
            assertThat(refusal).isInstanceOf(UnsupportedException.class).hasMessageContaining("XRC");
            failure(
                    UnsupportedException.class,
                    fixture.client()
                            .xrc()
                            .endpoint(fixture.listen(fixture.server()).address()));
            return;
        }
        Ends ends = connected(fixture.server().xrc(), fixture.client().xrc());
        Region data = region(100);
        Region inbox = region(100);
        for (int round = 0; round < ROUNDS; round++) {
            data.put(0, pattern(round, 100));
            CompletableFuture<Completion> received =
                    ends.server().receive(inbox).toFuture();
            await(round % 2 == 0 ? ends.client().send(data) : ends.client().sendWithImmediate(data, round));
            assertThat(await(received).immediate().orElse(0)).isEqualTo(round % 2 * round);
            assertThat(bytesOf(inbox)).isEqualTo(pattern(round, 100));
        }
        failure(UnsupportedException.class, ends.server().send(data));
    }

    /** To run it on a GPU, start the JVM with 4 KiB of one, and {@code -Dit.gpu=RUNTIME,NUMBER,ADDRESS,FD}. */
    @Test
    void aGpusMemoryIsReadIntoAndWrittenFromOrIsRefused() {
        String given = System.getProperty("it.gpu");
        String[] words = (given == null ? "CUDA,0,4096,-1" : given).split(",");
        Region gpu = fixture.keepRegion(fixture.serverSide.gpu(
                Gpu.valueOf(words[0]),
                Integer.parseInt(words[1]),
                Long.decode(words[2]),
                4096,
                Integer.parseInt(words[3])));
        Ends ends = connected();
        Target target = target(ends, 8192);
        target.memory().put(0, pattern(1, 4096));
        Mono<List<Long>> there = ends.client()
                .batch()
                .read(target.address(), target.key(), gpu)
                .write(target.address() + 4096, target.key(), gpu)
                .fenced()
                .execute();

        if (given == null) {
            assertThat(failure(UnsupportedException.class, there)).hasMessageContaining("dma-buf");
        } else {
            await(there);
            assertThat(bytesOf(target.memory().slice(4096, 4096))).isEqualTo(pattern(1, 4096));
        }
        if (TestTransport.transport() == Transport.VERBS && !"0".equals(System.getenv("MLX5_SCATTER_TO_CQE"))) {
            assertThat(failure(UnsupportedException.class, ends.client().receive(gpu)))
                    .hasMessageContaining("MLX5_SCATTER_TO_CQE=0");
        }
        assertThatThrownBy(() -> gpu.getLong(0)).isInstanceOf(UnsupportedException.class);
        assertThatThrownBy(() -> gpu.slice(8, 8).putLong(0, 1)).isInstanceOf(UnsupportedException.class);
        assertThatThrownBy(() -> gpu.put(0, new byte[1])).isInstanceOf(UnsupportedException.class);
        failure(UnsupportedException.class, ends.client().expose(gpu, Access.READ));
        failure(
                UnsupportedException.class,
                ends.client().batch().send(gpu.slice(0, 8)).inline().execute());
        failure(UnsupportedException.class, fixture.pair().client().send(Message.of(gpu)));
    }

    @Test
    void onlyADeviceHasEvents() {
        Mono<Void> events =
                connected().client().deviceEvents().take(Duration.ofMillis(100)).then();
        if (TestTransport.transport() == Transport.VERBS) {
            await(events);
        } else {
            failure(UnsupportedException.class, events);
        }
    }
}
