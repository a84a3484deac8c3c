package io.reactorrdma;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.reactorrdma.error.InvalidArgumentException;
import io.reactorrdma.error.InvalidStateException;
import io.reactorrdma.error.LimitException;
import io.reactorrdma.internal.memory.RegionSlice;
import io.reactorrdma.memory.Access;
import io.reactorrdma.memory.Region;
import io.reactorrdma.memory.Slice;
import io.reactorrdma.testing.Unhurried;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import reactor.core.publisher.Flux;

class RegionTest {
    private static final Duration TIMEOUT = Duration.ofSeconds(60);

    private final Rdma rdma = Rdma.builder().build();

    @AfterEach
    void dispose() {
        rdma.dispose();
    }

    @Test
    void numbersAreLittleEndianAndSlicesShareTheirBytes() {
        Region region = rdma.allocateAsync(32).block(TIMEOUT);
        Slice slice = region.slice(8, 24);
        slice.putLong(0, 0x0102030405060708L);
        assertThat(region.getByte(8)).isEqualTo((byte) 8);
        assertThat(region.getShort(9)).isEqualTo((short) 0x0607);
        assertThat(region.getIntAcquire(12)).isEqualTo(0x01020304);
        assertThat(slice.asByteBuffer().getLong()).isEqualTo(0x0102030405060708L);
        slice.putDouble(8, 1.5);
        assertThat(region.getDouble(16)).isEqualTo(1.5);
        slice.putLongRelease(16, 40);
        assertThat(slice.fetchAndAdd(16, 2)).isEqualTo(40);
        assertThat(slice.compareAndSwap(16, 41, 0)).isEqualTo(42);
        assertThat(slice.compareAndSwap(16, 42, 7)).isEqualTo(42);
        assertThat(region.getLongAcquire(24)).isEqualTo(7);
    }

    @Test
    void anOverlappingCopyMovesTheOriginalBytes() {
        Region region = rdma.allocate(6);
        region.put(0, new byte[] {1, 2, 3, 4});
        region.put(2, region.slice(0, 4));
        byte[] bytes = new byte[6];
        region.get(0, bytes);
        assertThat(bytes).containsExactly(1, 2, 1, 2, 3, 4);
    }

    @Test
    void badRangesAreRefusedWithTheOffsetAndTheBound() {
        Slice slice = rdma.allocate(200).slice(8, 100);
        assertThatThrownBy(() -> slice.getLong(93)).hasMessageContainingAll("93", "100");
        List<Runnable> mistakes = List.of(
                () -> slice.putByte(-1, (byte) 0),
                () -> slice.slice(1, Long.MAX_VALUE),
                () -> slice.slice(Long.MAX_VALUE, 2),
                () -> slice.put(99, new byte[2]),
                () -> slice.get(0, new byte[2], 1, 2),
                () -> slice.fetchAndAdd(4, 1),
                () -> rdma.allocate(-1),
                () -> rdma.wrap(ByteBuffer.allocate(8)));
        mistakes.forEach(mistake -> assertThatThrownBy(mistake::run).isInstanceOf(InvalidArgumentException.class));
        assertThatThrownBy(() -> rdma.allocate(1L << 50)).isInstanceOf(LimitException.class);
    }

    @Test
    void offsetsPastTwoGibibytesWorkLocallyAndRemotely() {
        long edge = 1L << 31;
        Region region = rdma.allocate(edge + 4096);
        region.putLong(edge - 4, 0x1122334455667788L);
        assertThat(region.slice(edge, 8).getInt(0)).isEqualTo(0x11223344);
        assertThat(region.slice(edge - Integer.MAX_VALUE, Integer.MAX_VALUE)
                        .asByteBuffer()
                        .getInt(Integer.MAX_VALUE - 4))
                .isEqualTo(0x55667788);
        assertThatThrownBy(region::asByteBuffer).isInstanceOf(LimitException.class);

        Listener listener = Unhurried.server(rdma)
                .handle(c -> c.expose("big", region, Access.READ).then(c.onDispose()))
                .bindNow("shm://big-" + UUID.randomUUID());
        ByteBuffer read = Unhurried.client(rdma)
                .connect(listener.address())
                .flatMap(c -> c.remoteRegion("big"))
                .flatMap(remote -> remote.read(edge - 4, 8))
                .block(TIMEOUT);
        assertThat(read.getLong()).isEqualTo(0x1122334455667788L);
    }

    @Test
    void useAfterCloseThrowsAndAKeptBufferStaysHarmless() {
        Region region = rdma.allocate(1 << 20);
        Slice slice = region.slice(0, 8);
        slice.putLong(0, 5);
        ByteBuffer kept = region.asByteBuffer().slice(0, 4096);
        region.close();
        region.close();
        region.idle().block(TIMEOUT);
        assertThatThrownBy(() -> region.slice(0, 1)).isInstanceOf(InvalidStateException.class);
        assertThatThrownBy(() -> slice.getLong(0)).isInstanceOf(InvalidStateException.class);

        Region next = rdma.allocate(1 << 20);
        assertThat(kept.getLong(0)).isZero();
        kept.putLong(0, -1);
        assertThat(next.getLong(0)).isZero();
    }

    @Test
    void addressesStayMappedJustAsLongAsABufferLives() {
        long size = 1237L * 4096;
        List<ByteBuffer> kept = new ArrayList<>();
        long[] start = new long[1];
        Runnable useAndDrop = () -> {
            try (Region region = rdma.allocate(size)) {
                kept.add(region.slice(size - 8, 8).asByteBuffer());
                start[0] = ((RegionSlice) region).address();
                region.putLong(0, 1);
            }
        };
        useAndDrop.run();
        for (int i = 0; i < 5; i++) {
            System.gc();
            kept.get(0).putLong(0, i);
        }
        assertThat(mappedBytes(start[0], size)).isEqualTo(size);

        kept.clear();
        Flux.interval(Duration.ofMillis(20))
                .onBackpressureDrop()
                .doOnNext(tick -> System.gc())
                .takeUntil(tick -> mappedBytes(start[0], size) < size)
                .blockLast(TIMEOUT);
    }

    private static long mappedBytes(long start, long size) {
        try (Stream<String> maps = Files.lines(Path.of("/proc/self/maps"))) {
            return maps.map(line -> line.split("[- ]"))
                    .mapToLong(range -> Math.min(start + size, Long.parseUnsignedLong(range[1], 16))
                            - Math.max(start, Long.parseUnsignedLong(range[0], 16) & Long.MAX_VALUE))
                    .filter(overlap -> overlap > 0 && overlap <= size)
                    .sum();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Test
    void closingUnderAnotherThreadsAccessOnlyMakesItThrow() {
        for (int round = 0; round < 200; round++) {
            Region region = rdma.allocate(1 << 16);
            byte[] bytes = new byte[1 << 16];
            CompletableFuture<Throwable> writer = CompletableFuture.supplyAsync(() -> catchThrowable(() -> {
                for (int i = 0; i < Integer.MAX_VALUE; i++) {
                    region.put(0, bytes);
                    region.fetchAndAdd(8, 1);
                }
            }));
            LockSupport.parkNanos(50_000);
            region.close();
            assertThat(writer).succeedsWithin(TIMEOUT).isInstanceOf(InvalidStateException.class);
        }
    }
}
