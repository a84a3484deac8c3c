package io.reactorrdma.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.connection.CloseReason;
import io.reactorrdma.error.ConnectionClosedException;
import io.reactorrdma.error.LimitException;
import io.reactorrdma.error.ProtocolViolationException;
import io.reactorrdma.internal.bootstrap.Settings;
import io.reactorrdma.internal.memory.MemoryBudget;
import io.reactorrdma.internal.reactive.DefaultConnection;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.AtomicInteger;
import reactor.core.publisher.Mono;
import reactor.util.context.Context;

/**
 * One seed's run: random calls at both ends, between random steps, with at most one kind of mishap; and then the
 * checks.
 */
final class Schedule {
    private static final int CALLS = 50;
    private static final Duration LONG_ENOUGH = Duration.ofMinutes(2);

    /** What may go wrong in a schedule. */
    enum Mishap {
        NONE,
        /** An end is disposed. */
        DISPOSE,
        CUT,
        /** An end stops, or its packets wait, perhaps for longer than a timeout. */
        DELAY,
        /** A step of the transport throws. */
        FAILURE,
        OUT_OF_MEMORY
    }

    final Simulation simulation;
    final Mishap mishap;

    private final SplittableRandom random;
    private final List<MessageModel> directions;
    private final List<CallModel> calls;
    private final List<GrantModel> grants = new ArrayList<>();
    private final List<Outcome<?>> outcomes = new ArrayList<>();
    private final List<NotificationModel> notifications = new ArrayList<>();

    /** Whether a close may have had to wait for a receiver until its timeout. */
    private boolean keptCloseWaiting;

    private boolean closing;

    Schedule(long seed) {
        random = new SplittableRandom(seed);
        mishap = random.nextInt(3) == 0 ? Mishap.NONE : Mishap.values()[random.nextInt(Mishap.values().length)];
        simulation = new Simulation(random, Profile.random(random)).connect(settings(), settings());
        directions = List.of(
                new MessageModel(simulation, simulation.client, simulation.server, outcomes::add),
                new MessageModel(simulation, simulation.server, simulation.client, outcomes::add));
        calls = List.of(
                new CallModel(simulation, simulation.client, simulation.server, outcomes::add),
                new CallModel(simulation, simulation.server, simulation.client, outcomes::add));
    }

    private Settings settings() {
        return new Settings().receiveWindow(random.nextBoolean() ? Settings.MIN_WINDOW : 1 << 20);
    }

    /** Returns all that happened, in short. */
    String run() {
        try (simulation) {
            return play();
        }
    }

    private String play() {
        simulation.hosts.forEach(host -> notifications.add(new NotificationModel(host)));
        int mishapAt = random.nextInt(CALLS);
        for (int i = 0; i < CALLS; i++) {
            int end = random.nextInt(2);
            if (i == mishapAt) {
                befall(simulation.hosts.get(end));
            }
            if (random.nextBoolean()) {
                call(end);
            } else {
                simulation.hosts.get(end).loop.execute(() -> call(end));
            }
            pass();
        }
        finish();
        verify();
        return outcomes + " " + directions + " " + simulation.now() + simulation.client.transport.sentFrames
                + simulation.server.transport.sentFrames;
    }

    private void call(int end) {
        Host host = simulation.hosts.get(end);
        MessageModel outgoing = directions.get(end);
        MessageModel incoming = directions.get(1 - end);
        int choice = random.nextInt(130);
        if (choice >= 100) {
            calls.get(end).act();
        } else if (choice < 18) {
            outgoing.send();
        } else if (choice < 24) {
            outgoing.sendStream();
        } else if (choice < 30) {
            outgoing.trySend();
        } else if (choice < 42) {
            incoming.receive(random.nextInt(4) == 0 ? Long.MAX_VALUE : 1 + random.nextInt(3));
        } else if (choice < 44) {
            incoming.stopReceiving();
        } else if (choice < 52 && !outcomes.isEmpty()) {
            outcomes.get(outcomes.size() - 1 - random.nextInt(Math.min(3, outcomes.size())))
                    .cancel();
        } else if (choice < 59 || grants.isEmpty()) {
            grants.add(new GrantModel(
                    simulation,
                    host,
                    simulation.hosts.get(1 - end),
                    "g" + grants.size(),
                    notifications.get(end),
                    outcomes::add));
        } else if (choice < 93) {
            grants.get(random.nextInt(grants.size())).operate();
        } else if (choice < 97) {
            grants.get(random.nextInt(grants.size())).revoke();
        } else {
            closing = true;
            outcomes.add(Outcome.of(
                    switch (random.nextInt(3)) {
                        case 0 -> host.connection.close();
                        case 1 -> host.connection.shutdownOutput();
                        default -> windDown(host.connection);
                    }));
        }
    }

    /** As a listener does to a connection whose handler only waits for the end. */
    private static Mono<Void> windDown(DefaultConnection connection) {
        connection.windDown(new Settings().closeTimeout());
        return connection.onDispose().contextWrite(Context.of(connection, true));
    }

    /** Lets a few steps, all steps or some time pass. */
    private void pass() {
        int choice = random.nextInt(40);
        if (choice == 0) {
            keptCloseWaiting |= closing;
            simulation.advance(Duration.ofMillis(random.nextInt(mishap == Mishap.DELAY ? 20_000 : 5000)));
        } else if (choice < 10) {
            checkThatNobodyWasForgotten();
        } else {
            for (int steps = random.nextInt(12); steps > 0; steps--) {
                simulation.step();
            }
        }
    }

    /** When all is idle, a round of progress that nobody asked for must find nothing to do. */
    private void checkThatNobodyWasForgotten() {
        simulation.runUntilIdle();
        long before = activity();
        Runnable[] steps =
                simulation.hosts.stream().map(host -> host.transport.beforeStep).toArray(Runnable[]::new);
        for (Host host : simulation.hosts) {
            host.transport.beforeStep = () -> {};
            host.context().scheduleProgress();
        }
        simulation.runUntilIdle();
        simulation.client.transport.beforeStep = steps[0];
        simulation.server.transport.beforeStep = steps[1];
        assertThat(activity())
                .as("what has happened, after a needless round of progress")
                .isEqualTo(before);
    }

    private long activity() {
        return simulation.client.transport.posts
                + simulation.server.transport.posts
                + outcomes.stream().filter(Outcome::hasEnded).count()
                + directions.stream().mapToInt(MessageModel::arrivals).sum()
                + calls.stream().mapToInt(CallModel::activity).sum();
    }

    private void befall(Host host) {
        switch (mishap) {
            case NONE -> {}
            case DISPOSE -> host.connection.dispose();
            case CUT -> simulation.cut();
            case DELAY -> {
                host.paused = random.nextBoolean();
                host.delayed = !host.paused;
            }
            case FAILURE, OUT_OF_MEMORY -> {
                AtomicInteger stepsLeft = new AtomicInteger(random.nextInt(30));
                int times = 1 + random.nextInt(3);
                host.transport.beforeStep = () -> {
                    int left = stepsLeft.decrementAndGet();
                    if (left < 0 && left >= -times) {
                        fail(host);
                    }
                };
            }
        }
    }

    private void fail(Host host) {
        if (mishap == Mishap.OUT_OF_MEMORY) {
            OutOfMemoryError error = new OutOfMemoryError(Simulation.ON_PURPOSE);
            error.setStackTrace(new StackTraceElement[0]);
            throw error;
        }
        if (!host.context().isStopping()) {
            throw new LimitException(Simulation.ON_PURPOSE);
        }
    }

    private void finish() {
        if (mishap == Mishap.DELAY) {
            simulation.advance(Duration.ofMillis(random.nextInt(30_000)));
        }
        for (Host host : simulation.hosts) {
            host.paused = false;
            host.delayed = false;
        }
        simulation.runUntilIdle();
        if (mishap == Mishap.NONE && !closing) {
            assertThat(outcomes)
                    .allMatch(outcome -> outcome.error == null || metRevoke(outcome), "has no cause to fail");
        }
        calls.forEach(CallModel::finish);
        directions.forEach(direction -> direction.receive(Long.MAX_VALUE));
        outcomes.add(
                Outcome.of(simulation.hosts.get(random.nextInt(2)).connection.close()));
        Outcome<Void> ended =
                Outcome.of(simulation.client.connection.onDispose().and(simulation.server.connection.onDispose()));
        simulation.advanceUntil(ended::hasEnded, LONG_ENOUGH);
        assertThat(ended.succeeded()).as("both ends have ended").isTrue();
    }

    private boolean metRevoke(Outcome<?> outcome) {
        return grants.stream().anyMatch(grant -> grant.explains(outcome));
    }

    private void verify() {
        directions.forEach(MessageModel::verify);
        calls.forEach(CallModel::verify);
        grants.forEach(GrantModel::verify);
        simulation.runUntilIdle();
        assertThat(simulation.faults).as("the faults, after %s", mishap).isEmpty();
        assertThat(outcomes)
                .as("the calls")
                .allMatch(outcome -> outcome.endings == (outcome.cancelled ? 0 : 1), "ends once");
        notifications.forEach(NotificationModel::verify);
        if (mishap == Mishap.NONE && !keptCloseWaiting) {
            assertThat(simulation.hosts).allMatch(host -> host.connection.endedGracefully(), "ended gracefully");
            assertThat(directions).allMatch(MessageModel::looksWhole, "is whole");
            assertThat(outcomes)
                    .allMatch(
                            outcome -> outcome.error == null
                                    || (outcome.error instanceof ConnectionClosedException && outcome.wasNotPerformed())
                                    || metRevoke(outcome),
                            "succeeded, was refused, or met a revoke");
        }
        assertThat(simulation.hosts)
                .allSatisfy(host -> assertThat(Outcome.of(host.connection.onClose())
                                        .values
                                        .get(0)
                                        .kind()
                                == CloseReason.Kind.GRACEFUL)
                        .isEqualTo(host.connection.endedGracefully()));
        for (Host host : simulation.hosts) {
            assertThat(host.loop.escaped).isEmpty();
            assertThat(host.context().cause()).isNotInstanceOf(ProtocolViolationException.class);

            assertThat(host.connection.pendingBytes()).as("pending bytes").isZero();
            assertThat(host.memory.allocatedBytes())
                    .as("memory that is still held")
                    .isZero();
            assertThat(MemoryBudget.Use.values())
                    .allMatch(use -> host.memory.budget().used(use) == 0, "is given back");
            assertThat(host.millisToNextTimer()).as("the time to a timer").isEqualTo(Integer.MAX_VALUE);
        }
    }
}
