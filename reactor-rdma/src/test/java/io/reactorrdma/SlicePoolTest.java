package io.reactorrdma;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.reactorrdma.error.InvalidStateException;
import io.reactorrdma.error.LimitException;
import io.reactorrdma.memory.Slice;
import io.reactorrdma.memory.SlicePool;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import reactor.core.Disposable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;
import reactor.test.StepVerifier;

class SlicePoolTest {
    private static final Duration TIMEOUT = Duration.ofSeconds(60);

    private final Rdma rdma = Rdma.builder().build();
    private final SlicePool pool = rdma.pool(256);

    @AfterEach
    void dispose() {
        rdma.dispose();
    }

    private Disposable hold(int length) {
        return pool.withSlice(length, slice -> Mono.never()).subscribe();
    }

    private CompletableFuture<Long> borrow(int length) {
        return pool.withSlice(length, slice -> Mono.just(slice.length())).toFuture();
    }

    @Test
    void anEmptyPoolWaitsInTurnAndFreedNeighboursJoin() {
        List<Disposable> holders = List.of(hold(64), hold(100), hold(1));
        CompletableFuture<Long> whole = borrow(256);
        CompletableFuture<Long> small = borrow(1);
        holders.get(0).dispose();
        holders.get(2).dispose();
        assertThat(whole).isNotDone();
        assertThat(small).isNotDone();
        holders.get(1).dispose();
        assertThat(whole).isCompletedWithValue(256L);
        assertThat(small).isCompletedWithValue(1L);
    }

    @Test
    void aWaiterThatCancelsLetsTheNextOneIn() {
        hold(64);
        Disposable greedy = hold(256);
        CompletableFuture<Long> modest = borrow(64);
        greedy.dispose();
        assertThat(modest).isCompletedWithValue(64L);
    }

    @Test
    void aSliceIsInvalidOnceItIsBackHoweverItsBorrowerEnded() {
        Slice kept = pool.withSlice(256, slice -> Mono.just(slice.slice(0, 8))).block(TIMEOUT);
        assertThatThrownBy(() -> kept.putLong(0, 1)).isInstanceOf(InvalidStateException.class);
        assertThatThrownBy(() -> kept.getLong(0)).isInstanceOf(InvalidStateException.class);
        assertThat(pool.withSlice(256, slice -> Mono.just(slice.getLong(300))).toFuture())
                .isCompletedExceptionally();
        assertThat(borrow(256)).isCompletedWithValue(256L);
    }

    @Test
    void aLongLineOfBorrowersDoesNotOverflowTheStack() {
        Disposable holder = hold(256);
        List<CompletableFuture<Long>> line =
                Stream.generate(() -> borrow(256)).limit(20_000).toList();
        holder.dispose();
        assertThat(line).allMatch(borrowed -> borrowed.getNow(0L) == 256);
    }

    @Test
    void borrowersThatRaceWithTheirCancelsNeverShareOrLoseASlice() {
        AtomicInteger clashes = new AtomicInteger();
        Flux.range(0, 20_000)
                .flatMap(
                        i -> pool.withSlice(
                                        128,
                                        slice -> Mono.fromRunnable(() -> slice.putLong(0, i))
                                                .then(Mono.fromSupplier(() -> slice.getLong(0))
                                                        .subscribeOn(Schedulers.parallel()))
                                                .doOnNext(seen ->
                                                        clashes.addAndGet(seen == (long) i || i % 2 == 0 ? 0 : 1))
                                                .onErrorComplete(InvalidStateException.class))
                                .timeout(i % 2 == 0 ? Duration.ofNanos(i) : TIMEOUT, Mono.empty()),
                        8)
                .blockLast(TIMEOUT);
        assertThat(clashes).hasValue(0);
        assertThat(borrow(256)).succeedsWithin(TIMEOUT);
    }

    @Test
    void aSliceTooLongIsRefusedAndClosingFailsThoseWhoWait() {
        StepVerifier.create(pool.withSlice(257, Mono::just))
                .expectError(LimitException.class)
                .verify(TIMEOUT);
        hold(256);
        StepVerifier.create(pool.withSlice(1, Mono::just))
                .then(pool::close)
                .expectError(InvalidStateException.class)
                .verify(TIMEOUT);
    }

    @Test
    void aBorrowerThatFindsRoomRunsAtOnceOnItsOwnThread() {
        Mono<Thread> borrower = pool.withSlice(64, slice -> Mono.just(Thread.currentThread()));
        Thread inner = pool.withSlice(
                        64,
                        slice -> Mono.just(borrower.subscribeOn(Schedulers.boundedElastic())
                                .block(TIMEOUT)))
                .block(TIMEOUT);
        assertThat(inner).isNotSameAs(Thread.currentThread());
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aSliceIsNotLentAgainWhileACancelledBorrowerStillRuns(boolean inTheSubscription) {
        CompletableFuture<Void> running = new CompletableFuture<>();
        CompletableFuture<Void> resume = new CompletableFuture<>();
        Runnable work = () -> {
            running.complete(null);
            resume.join();
        };
        Disposable slow = pool.withSlice(256, slice -> {
                    if (!inTheSubscription) {
                        work.run();
                    }
                    return Mono.fromRunnable(work);
                })
                .subscribeOn(Schedulers.boundedElastic())
                .subscribe();
        CompletableFuture<Long> next;
        try {
            assertThat(running).succeedsWithin(TIMEOUT);
            slow.dispose();
            next = borrow(256);

            assertThat(next).isNotDone();
        } finally {
            resume.complete(null);
        }
        assertThat(next).succeedsWithin(TIMEOUT);
    }

    @Test
    void aSliceIsBackWhenItsResultIsEmitted() {
        assertThat(pool.withSlice(256, slice -> Mono.just(1))
                        .map(result -> borrow(256).isDone())
                        .block(TIMEOUT))
                .isTrue();
    }
}
