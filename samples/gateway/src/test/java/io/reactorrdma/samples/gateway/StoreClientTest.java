package io.reactorrdma.samples.gateway;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.time.Duration;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import org.junit.jupiter.api.Test;
import reactor.core.publisher.Mono;

class StoreClientTest {
    @Test
    void aReadThatMeetsAWriteIsRepeated() {
        Slot slot = new Slot(1, "key", "value");
        byte[] whole = Arrays.copyOf(slot.encode(), Slot.SIZE);
        byte[] torn = whole.clone();
        torn[slot.encode().length - 1]++;
        Iterator<byte[]> reads = List.of(torn, torn, whole).iterator();

        Mono<Slot> read = StoreClient.untilWhole(
                Mono.fromSupplier(() -> ByteBuffer.wrap(reads.next()).order(ByteOrder.LITTLE_ENDIAN)));

        assertThat(read.block(Duration.ofSeconds(30))).isEqualTo(slot);
    }
}
