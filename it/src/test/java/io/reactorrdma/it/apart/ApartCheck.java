package io.reactorrdma.it.apart;

import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.it.support.Rig;
import io.reactorrdma.it.support.Setup;
import io.reactorrdma.it.support.Where;
import org.junit.jupiter.api.Test;

/** Part of every run with the server {@link ServerProcess#APART}, and of no other. */
class ApartCheck {
    @Test
    void eachProcessHasOneEndOfAConnection() {
        try (Rig rig = new Rig(Setup.ONE_POLLER)) {
            rig.pair();
            assertThat(ServerProcess.run(() -> ProcessHandle.current().pid()))
                    .isNotEqualTo(ProcessHandle.current().pid());
            assertThat(rig.clientSide.status().connections()).containsEntry(Where.transport(), 1L);
            assertThat(rig.meter("rdma.connections.active")).isEqualTo(2);
        }
    }
}
