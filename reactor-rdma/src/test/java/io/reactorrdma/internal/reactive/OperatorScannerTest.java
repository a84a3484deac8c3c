package io.reactorrdma.internal.reactive;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;
import org.reactivestreams.Publisher;
import org.reactivestreams.Subscription;
import reactor.core.CoreSubscriber;
import reactor.core.Disposable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;
import reactor.core.scheduler.Schedulers;

/** What the close of a connection sees below a {@code receive()} that has emitted one message and ended. */
class OperatorScannerTest {
    private static final class Source extends Flux<Integer> implements Subscription {
        CoreSubscriber<? super Integer> subscriber;
        boolean cancelled;

        @Override
        public void subscribe(CoreSubscriber<? super Integer> actual) {
            subscriber = actual;
            actual.onSubscribe(this);
        }

        @Override
        public void request(long count) {}

        @Override
        public void cancel() {
            cancelled = true;
        }

        boolean isAtWork() {
            return OperatorScanner.isAtWork(subscriber, cancelled);
        }
    }

    private static List<BiFunction<Flux<Integer>, Mono<Integer>, Publisher<?>>> chains() {
        return List.of(
                (in, work) -> in.flatMap(i -> work),
                (in, work) -> in.map(i -> i).concatMap(i -> work).doOnNext(i -> {}),
                (in, work) -> in.flatMapSequential(i -> work).collectList(),
                (in, work) -> in.switchMap(i -> work).count(),
                (in, work) -> in.map(i -> i).next().flatMap(i -> work),
                (in, work) -> in.map(i -> i).take(1).flatMap(i -> work).collectList(),
                (in, work) -> Flux.merge(in, Flux.empty()).flatMap(i -> work),
                (in, work) -> in.zipWith(Flux.just(1).hide()).flatMap(i -> work),
                (in, work) -> Mono.just(1).hide().flatMapMany(one -> in).flatMap(i -> work),
                (in, work) -> in.collectList().flatMapMany(all -> work),
                (in, work) -> in.buffer(10).delayUntil(all -> work).onErrorComplete(),
                (in, work) ->
                        in.publishOn(Schedulers.immediate()).flatMap(i -> work).last());
    }

    private static void feed(Source source) {
        source.subscriber.onNext(1);
        if (!source.cancelled) {
            source.subscriber.onComplete();
        }
    }

    @Test
    void operatorsAreAtWorkUntilTheirWorkEnds() {
        List<Consumer<Publisher<?>>> tails = List.of(
                chain -> Flux.from(chain).subscribe(),
                chain -> Flux.from(chain).then().toFuture());
        for (int i = 0; i < chains().size(); i++) {
            for (Consumer<Publisher<?>> tail : tails) {
                Source source = new Source();
                Sinks.One<Integer> work = Sinks.one();
                tail.accept(chains().get(i).apply(source, work.asMono()));
                feed(source);

                assertThat(source.isAtWork())
                        .as("chain %d, tail %d, before", i, tails.indexOf(tail))
                        .isTrue();
                work.tryEmitValue(1);
                assertThat(source.isAtWork())
                        .as("chain %d, tail %d, after", i, tails.indexOf(tail))
                        .isFalse();
            }
        }
    }

    @Test
    void neitherACancelledChainNorAnOuterStreamIsWaitedFor() {
        Source cancelled = new Source();
        Disposable running = cancelled.map(i -> i).flatMap(i -> Mono.never()).subscribe();
        cancelled.subscriber.onNext(1);
        running.dispose();
        assertThat(cancelled.isAtWork()).isFalse();

        Source merged = new Source();
        Flux.merge(merged.map(i -> i), Flux.never()).subscribe();
        feed(merged);
        assertThat(merged.isAtWork()).isFalse();

        Source looped = new Source();
        Flux.just(looped.next(), Mono.never()).concatMap(one -> one).subscribe();
        feed(looped);
        assertThat(looped.isAtWork()).isFalse();
    }
}
