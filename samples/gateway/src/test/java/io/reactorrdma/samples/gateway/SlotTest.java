package io.reactorrdma.samples.gateway;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class SlotTest {
    private static byte[] whole(Slot slot) {
        return Arrays.copyOf(slot.encode(), Slot.SIZE);
    }

    @Test
    void aMixOfTwoVersionsIsOneOfThemOrIsRefused() {
        Slot next = new Slot(2, "key", "b".repeat(Slot.CAPACITY - 3));
        for (Slot old : List.of(new Slot(1, "key", "a".repeat(Slot.CAPACITY - 3)), new Slot(1, "key", "a"))) {
            for (int cut = 0; cut <= Slot.SIZE; cut++) {
                assertWholeOrRefused(old, next, cut);
                assertWholeOrRefused(next, old, cut);
            }
        }
    }

    private static void assertWholeOrRefused(Slot head, Slot tail, int cut) {
        byte[] mixed = whole(tail);
        System.arraycopy(whole(head), 0, mixed, 0, cut);
        Optional<Slot> read = Slot.decode(ByteBuffer.wrap(mixed).order(ByteOrder.LITTLE_ENDIAN));
        if (cut == 0 || cut == Slot.SIZE) {
            assertThat(read).contains(cut == 0 ? tail : head);
        } else {
            assertThat(read).isIn(Optional.empty(), Optional.of(head), Optional.of(tail));
        }
    }
}
