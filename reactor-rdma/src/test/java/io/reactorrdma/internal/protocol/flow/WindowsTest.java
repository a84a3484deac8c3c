package io.reactorrdma.internal.protocol.flow;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.reactorrdma.error.ProtocolViolationException;
import io.reactorrdma.internal.memory.MemoryBudget;
import java.util.List;
import org.junit.jupiter.api.Test;

class WindowsTest {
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

    @Test
    void roomIsKeptForAMessageThatWaitsForTheChannel() {
        SendWindow window = new SendWindow(1 << 20);
        window.onResized(60_000);
        window.allowsStart(60_000);
        window.news(true);
        assertThat(window.returnUnused()).isZero();
        window.news(false);
        assertThat(window.returnUnused()).isEqualTo(60_000);
    }
}
