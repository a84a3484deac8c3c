package io.reactorrdma.internal.transport.queuepair;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.reactorrdma.error.ProtocolViolationException;
import io.reactorrdma.internal.loop.EventExecutor;
import io.reactorrdma.internal.loop.ScheduledTask;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntConsumer;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class TurnsTest {

    private final List<Runnable> timers = new ArrayList<>();
    private final Turns turns = new Turns(timers(), 2);
    private final List<Member> members = Stream.generate(Member::new).limit(100).toList();

    /** Both ends of a connection, with no delay between them. */
    private final class Member implements IntConsumer {
        int due;
        final SendTurn turn = new SendTurn(true, flags -> due |= flags);

        @Override
        public void accept(int flags) {
            turn.onFlags(flags);
        }

        void flush() {
            int flags = due;
            due = 0;
            turns.onFlags(this, flags);
        }

        void ask() {
            turn.ask();
            flush();
        }
    }

    private EventExecutor timers() {
        return (EventExecutor) Proxy.newProxyInstance(
                getClass().getClassLoader(), new Class<?>[] {EventExecutor.class}, (proxy, method, arguments) -> {
                    timers.add((Runnable) arguments[1]);
                    return (ScheduledTask) () -> {};
                });
    }

    private List<Member> holders() {
        return members.stream().filter(member -> member.turn.isHeld()).toList();
    }

    @Test
    void aTurnIsKeptWhileNobodyWaits() {
        members.get(0).ask();
        members.get(0).turn.endIfRecalled(true);
        assertThat(holders()).containsExactly(members.get(0));
        assertThat(timers).isEmpty();
    }

    @Test
    void eachHasOneInOrderAndNoMoreThanTheLimitAtOnce() {
        members.forEach(Member::ask);
        for (int i = 0; i < 98; i++) {
            assertThat(holders()).isEqualTo(members.subList(i, i + 2));
            members.get(i).turn.endIfRecalled(false);
            assertThat(members.get(i).turn.isHeld()).as("before it could send").isTrue();
            members.get(i).turn.onPacketSent();
            members.get(i).turn.endIfRecalled(false);
            members.get(i).flush();
        }
    }

    @Test
    void aLineOfDeadPeersIsPassedInAFewSteps() {
        members.forEach(Member::ask);
        for (int step = 0; step < 5; step++) {
            assertThat(members.get(99).turn.isHeld()).isFalse();
            timers.remove(0).run();
        }
        assertThat(members.get(99).turn.isHeld()).isTrue();
    }

    @Test
    void oneThatLeavesPassesItsTurnOn() {
        members.subList(0, 4).forEach(Member::ask);
        turns.leave(members.get(2));
        turns.leave(members.get(0));
        assertThat(List.of(members.get(2).turn.isHeld(), members.get(3).turn.isHeld()))
                .containsExactly(false, true);
    }

    @Test
    void aTurnThatWasNotAskedForIsAViolation() {
        assertThatThrownBy(() -> members.get(0).accept(PacketHeader.GIVES_TURN))
                .isInstanceOf(ProtocolViolationException.class);
    }
}
