package io.reactorrdma.it.multiprocess;

import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.it.support.ConnectionFixture;
import io.reactorrdma.it.support.Setup;
import io.reactorrdma.it.support.TestTransport;
import org.junit.jupiter.api.Test;

/** Part of every run with the server {@link ServerProcess#MULTIPROCESS}, and of no other. */
class MultiprocessCheck {
    @Test
    void eachProcessHasOneEndOfAConnection() {
        try (ConnectionFixture fixture = new ConnectionFixture(Setup.ONE_POLLER)) {
            fixture.pair();
            assertThat(ServerProcess.run(() -> ProcessHandle.current().pid()))
                    .isNotEqualTo(ProcessHandle.current().pid());
            assertThat(fixture.clientSide.status().connections()).containsEntry(TestTransport.transport(), 1L);
            assertThat(fixture.meter("rdma.connections.active")).isEqualTo(2);
        }
    }
}
