package io.reactorrdma.samples.gateway;

import io.reactorrdma.memory.Region;
import io.reactorrdma.memory.Slice;
import org.springframework.messaging.handler.annotation.MessageMapping;
import org.springframework.stereotype.Controller;
import reactor.core.publisher.Mono;

/** The only writer of the table. */
@Controller
final class StoreController {
    private final Region table;

    StoreController(Region table) {
        this.table = table;
    }

    /** Runs on the store's one poller, so no two writes overlap. Answers nothing if there is no room for the key. */
    @MessageMapping("put")
    Mono<Entry> put(Entry entry) {
        String value = entry.value().toString();
        if (!Slot.fits(entry.key(), value)) {
            return Mono.empty();
        }
        for (int probe = 0; probe < Slot.PROBES; probe++) {
            Slice place = table.slice(Slot.offset(entry.key(), probe), Slot.SIZE);
            Slot old = Slot.decode(place.asByteBuffer()).orElseThrow();
            if (old.isFree() || old.key().equals(entry.key())) {
                place.put(0, new Slot(old.version() + 1, entry.key(), value).encode());
                return Mono.just(new Entry(entry.key(), old.version() + 1, entry.value()));
            }
        }
        return Mono.empty();
    }
}
