package io.reactorrdma.samples.gateway;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.time.Duration;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.http.HttpStatus;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PutMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.server.ResponseStatusException;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/** The HTTP face of the store. */
@RestController
final class ValuesController {
    private final StoreClient store;
    private final ObjectMapper json;

    /** A store that is killed is noticed at once. This is for one that hangs; a cold one can take over a second. */
    private final Duration timeout;

    ValuesController(StoreClient store, ObjectMapper json, @Value("${store.timeout:5s}") Duration timeout) {
        this.timeout = timeout;
        this.store = store;
        this.json = json;
    }

    @GetMapping("/values/{key}")
    Mono<Entry> get(@PathVariable String key) {
        return ask(store.get(key))
                .flatMap(slot -> Mono.fromCallable(() -> new Entry(key, slot.version(), json.readTree(slot.value()))))
                .switchIfEmpty(refuse(HttpStatus.NOT_FOUND, "The store has no such key."));
    }

    @PutMapping("/values/{key}")
    Mono<Entry> put(@PathVariable String key, @RequestBody JsonNode value) {
        if (!Slot.fits(key, value.toString())) {
            return refuse(HttpStatus.PAYLOAD_TOO_LARGE, "A key and its value may have " + Slot.CAPACITY + " bytes.");
        }
        return ask(store.put(key, value))
                .switchIfEmpty(refuse(HttpStatus.INSUFFICIENT_STORAGE, "The store has no room for this key."));
    }

    /** The answer comes on the poller, and leaves it before the HTTP response is made. */
    private <T> Mono<T> ask(Mono<T> request) {
        return request.timeout(timeout)
                .publishOn(Schedulers.parallel())
                .onErrorResume(error -> refuse(HttpStatus.SERVICE_UNAVAILABLE, "The store does not answer: " + error));
    }

    private static <T> Mono<T> refuse(HttpStatus status, String why) {
        return Mono.error(() -> new ResponseStatusException(status, why));
    }
}
