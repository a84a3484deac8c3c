package io.reactorrdma.it.netty;

import static org.assertj.core.api.Assertions.assertThat;

import io.netty.buffer.ByteBufAllocator;
import org.junit.jupiter.api.Test;

class BufferLeaksCheck {
    @Test
    void aBufferThatIsLostIsFound() {
        assertThat(BufferLeaks.find()).isEmpty();
        ByteBufAllocator.DEFAULT.directBuffer(1).touch("lost on purpose");

        Wiring.eventually(() -> BufferLeaks.find().toString().contains("lost on purpose"));
    }
}
