package io.reactorrdma.spring;

import io.rsocket.Payload;
import io.rsocket.RSocket;
import io.rsocket.exceptions.RejectedException;
import io.rsocket.plugins.RSocketInterceptor;
import io.rsocket.util.RSocketProxy;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import org.reactivestreams.Publisher;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Counts the requests that are being worked on, and turns new ones away once the server is stopping. */
final class Requests implements RSocketInterceptor {
    private static final Duration POLL = Duration.ofMillis(10);

    private final AtomicInteger active = new AtomicInteger();
    private volatile boolean refusing;

    void admit() {
        refusing = false;
    }

    /** Completes when none is left. Streams and channels may never end, so they are not waited for. */
    Mono<Void> finish() {
        refusing = true;
        return Flux.interval(Duration.ZERO, POLL).any(tick -> active.get() == 0).then();
    }

    private static <T> Mono<T> refuse(Payload request) {
        request.release();
        return Mono.error(stopping());
    }

    private static RejectedException stopping() {
        return new RejectedException("The server is shutting down. Try another, or try again later.");
    }

    /** Counted before the check, so that a shutdown either waits for it or is seen by it. */
    private <T> Mono<T> count(Payload request, Function<Payload, Mono<T>> responder) {
        return Mono.defer(() -> {
                    active.incrementAndGet();
                    return refusing ? refuse(request) : responder.apply(request);
                })
                .doFinally(signal -> active.decrementAndGet());
    }

    @Override
    public RSocket apply(RSocket responder) {
        return new RSocketProxy(responder) {
            @Override
            public Mono<Void> fireAndForget(Payload request) {
                return count(request, responder::fireAndForget);
            }

            @Override
            public Mono<Payload> requestResponse(Payload request) {
                return count(request, responder::requestResponse);
            }

            @Override
            public Flux<Payload> requestStream(Payload request) {
                return refusing ? Flux.from(refuse(request)) : responder.requestStream(request);
            }

            @Override
            public Flux<Payload> requestChannel(Publisher<Payload> requests) {
                return refusing ? Flux.error(stopping()) : responder.requestChannel(requests);
            }
        };
    }
}
