package io.reactorrdma.internal.transport.tcp;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Jazzer's seeds are valid, and what it has found stays mended. */
class FuzzInputsTest {
    @Test
    void aConversationIsUnderstoodWhereverItIsCut() {
        assertThat(IntStream.range(0, 256).map(perRead -> ServerFuzzTarget.run(FuzzSeeds.conversation(perRead))))
                .containsOnly(2);
    }

    @Test
    void eachCodecTakesItsSeed() {
        assertThat(FuzzSeeds.ofCodecs()).hasSize(6).allSatisfy(CodecFuzzTarget::parse);
    }
}
