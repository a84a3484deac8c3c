package io.reactorrdma.internal.transport.queuepair;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.reactorrdma.error.ProtocolViolationException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.function.BooleanSupplier;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;

class ReceiveCreditsTest {
    private static final int RECEIVES = 4;

    /** One end, with what is on its way to it: the credits that each packet returns. */
    private static final class End {
        final ReceiveCredits credits = new ReceiveCredits(RECEIVES, RECEIVES);
        final ArrayDeque<Integer> arriving = new ArrayDeque<>();
        int toSend;

        End(int toSend) {
            this.toSend = toSend;
            credits.add(RECEIVES, 10);
        }

        boolean sendTo(End peer, boolean preferImmediate) {
            ByteBuffer header = ByteBuffer.allocate(PacketHeader.SIZE).order(LITTLE_ENDIAN);
            if (!(preferImmediate && toSend > 0 && credits.allowsImmediate())) {
                if (!credits.allowsPacket() || (toSend == 0 && !credits.isDue())) {
                    return false;
                }
                credits.repay(header);
            }
            credits.take();
            toSend = Math.max(0, toSend - 1);
            peer.arriving.add((int) header.getShort(PacketHeader.CREDITS));
            assertThat(peer.arriving).hasSizeLessThanOrEqualTo(RECEIVES);
            return true;
        }

        boolean receive() {
            if (arriving.isEmpty()) {
                return false;
            }
            credits.add(arriving.remove(), 10);
            credits.owe(1024);
            return true;
        }
    }

    @Property(seed = "1")
    void inAnyInterleavingCreditsNeverExceedReceivesNeverDeadlockAndFallQuiet(@ForAll long seed) {
        SplittableRandom random = new SplittableRandom(seed);
        End a = new End(random.nextInt(50));
        End b = new End(random.nextInt(50));
        List<BooleanSupplier> moves = new ArrayList<>(List.of(
                () -> a.sendTo(b, random.nextBoolean()),
                () -> b.sendTo(a, random.nextBoolean()),
                a::receive,
                b::receive));
        int steps = 0;
        do {
            Collections.shuffle(moves, new Random(random.nextLong()));
            assertThat(steps++).isLessThan(2000);
        } while (moves.stream().anyMatch(BooleanSupplier::getAsBoolean));
        assertThat(a.toSend + b.toSend).isZero();
    }

    @Test
    void aSenderLearnsTheSizeOfEachReceiveInTurn() {
        ReceiveCredits credits = new ReceiveCredits(RECEIVES, RECEIVES);
        credits.add(1, 10);
        credits.add(1, 16);
        assertThat(credits.nextSize()).isEqualTo(1024);
        credits.take();
        assertThat(credits.nextSize()).isEqualTo(65_536);
        assertThatThrownBy(() -> credits.add(256, 10)).isInstanceOf(ProtocolViolationException.class);
    }
}
