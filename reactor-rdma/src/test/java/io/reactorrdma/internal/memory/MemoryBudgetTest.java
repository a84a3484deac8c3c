package io.reactorrdma.internal.memory;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class MemoryBudgetTest {
    private static final int LIMIT = 1 << 20;

    @Test
    void fullWindowsAndALongMessageLeaveRoomForAGrantAndForNothingOptional() {
        MemoryBudget budget = new MemoryBudget(LIMIT);
        MemoryBudget.Account account = budget.open();
        assertThat(account.tryTake(MemoryBudget.Use.WINDOWS, LIMIT / 4)).isTrue();
        assertThat(budget.claim(LIMIT, () -> {}).isGranted()).isTrue();

        assertThat(account.tryTake(MemoryBudget.Use.CONNECTIONS, 320)).isTrue();
        assertThat(account.tryTake(MemoryBudget.Use.BUFFERS, 320)).isFalse();
        assertThat(account.tryTake(MemoryBudget.Use.CONNECTIONS, LIMIT / 8)).isFalse();
    }
}
