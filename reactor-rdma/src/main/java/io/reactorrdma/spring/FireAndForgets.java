package io.reactorrdma.spring;

import io.rsocket.Payload;
import io.rsocket.RSocket;
import io.rsocket.plugins.RSocketInterceptor;
import io.rsocket.util.RSocketProxy;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicInteger;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Counts the fire-and-forget requests that are being worked on, which the transport cannot see the end of. */
final class FireAndForgets implements RSocketInterceptor {
    private static final Duration POLL = Duration.ofMillis(10);

    private final AtomicInteger active = new AtomicInteger();

    /** Completes when none is left. */
    Mono<Void> idle() {
        return Flux.interval(Duration.ZERO, POLL).any(tick -> active.get() == 0).then();
    }

    @Override
    public RSocket apply(RSocket responder) {
        return new RSocketProxy(responder) {
            @Override
            public Mono<Void> fireAndForget(Payload request) {
                return Mono.defer(() -> {
                            active.incrementAndGet();
                            return responder.fireAndForget(request);
                        })
                        .doFinally(signal -> active.decrementAndGet());
            }
        };
    }
}
