package io.reactorrdma.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.internal.bootstrap.Settings;
import io.reactorrdma.internal.memory.MemoryManager;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.api.AfterEach;

/** Tests that say what happens when, on a device that has everything. */
abstract class Scripted {
    private final List<Simulation> opened = new ArrayList<>();

    Simulation connected(Settings clients, Settings servers) {
        return connected(clients, servers, null);
    }

    Simulation connected(Settings clients, Settings servers, MemoryManager serversMemory) {
        Simulation simulation =
                new Simulation(new SplittableRandom(1), Profile.FULL, serversMemory).connect(clients, servers);
        opened.add(simulation);
        return simulation;
    }

    @AfterEach
    void close() {
        opened.forEach(Simulation::close);
        assertThat(opened)
                .allSatisfy(simulation -> assertThat(simulation.faults).isEmpty());
    }
}
