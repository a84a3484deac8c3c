package io.reactorrdma.internal.protocol;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.reactorrdma.error.ProtocolViolationException;
import io.reactorrdma.internal.memory.MemoryBudget;
import io.reactorrdma.internal.wire.Frames;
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

class CreditsTest {
    private static final int RECEIVES = 4;

    /** One end, with what is on its way to it: the credits that each transfer returns. */
    private static final class End {
        final BufferCredits credits = new BufferCredits(RECEIVES);
        final ArrayDeque<Integer> arriving = new ArrayDeque<>();
        int toSend;

        End(int toSend) {
            this.toSend = toSend;
            credits.add(RECEIVES, 10);
        }

        boolean sendTo(End peer, boolean preferImmediate) {
            ByteBuffer header = ByteBuffer.allocate(Frames.TRANSFER_HEADER).order(LITTLE_ENDIAN);
            if (!(preferImmediate && toSend > 0 && credits.allowsImmediate())) {
                if (!credits.allowsTransfer() || (toSend == 0 && !credits.isDue())) {
                    return false;
                }
                credits.repay(header);
            }
            credits.take();
            toSend = Math.max(0, toSend - 1);
            peer.arriving.add((int) header.getShort(Frames.CREDITS));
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
        BufferCredits credits = new BufferCredits(RECEIVES);
        credits.add(1, 10);
        credits.add(1, 16);
        assertThat(credits.nextSize()).isEqualTo(1024);
        credits.take();
        assertThat(credits.nextSize()).isEqualTo(65_536);
        assertThatThrownBy(() -> credits.add(256, 10)).isInstanceOf(ProtocolViolationException.class);
    }

    @Test
    void aWindowIsRenewedByQuartersOrAtOnceWhenItIsFull() {
        ReceiveWindow window = new ReceiveWindow(4160, new MemoryBudget(1 << 20).open(), change -> {});
        window.charge(4000);
        window.consume(1023);
        assertThat(window.isDue()).isFalse();
        window.charge(160);
        assertThat(window.isDue()).isTrue();
        assertThatThrownBy(() -> window.charge(1)).isInstanceOf(ProtocolViolationException.class);
        assertThat(window.renew()).isEqualTo(1023);
        window.consume(1040);
        assertThat(window.isDue()).isTrue();
    }

    @Test
    void aShortMessageWaitsForAllItNeedsAndALongOneForHalfTheWindow() {
        SendWindow window = new SendWindow(4160);
        window.take(4160 - 164);
        assertThat(window.allowsStart(100)).isTrue();
        assertThat(window.allowsStart(101)).isFalse();
        window.renew(2080 - 164);
        assertThat(window.allowsStart(1 << 30)).isTrue();
        assertThatThrownBy(() -> window.renew(2081)).isInstanceOf(ProtocolViolationException.class);
    }

    @Test
    void aWindowThatFilledTheBudgetShrinksToItsShareWhenAnotherCannotGrow() {
        MemoryBudget budget = new MemoryBudget(1 << 20);
        SendWindow sender = new SendWindow(1 << 20);
        ReceiveWindow first = new ReceiveWindow(1 << 20, budget.open(), sender::onResized);
        ReceiveWindow second = new ReceiveWindow(1 << 20, budget.open(), change -> {});
        first.growTo(ReceiveWindow.FIRST + (256 << 10));
        second.onWanted(100, 1 << 20);
        assertThat(second.size()).isEqualTo(ReceiveWindow.FIRST);

        sender.take(200_000);
        first.charge(200_000);
        first.consume(200_000);
        first.shrinkToShare();
        sender.renew(first.renew());
        second.onWanted(100, 1 << 20);

        assertThat(List.of(first.size(), second.size(), sender.size(), sender.available()))
                .containsOnly(ReceiveWindow.FIRST + (128 << 10));
        assertThat(budget.used(MemoryBudget.Use.WINDOWS)).isEqualTo(256 << 10);
    }
}
