package io.reactorrdma.it.fuzz;

import static io.reactorrdma.it.support.Checks.await;
import static io.reactorrdma.it.support.Checks.failure;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.reactorrdma.connection.Message;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.error.ProtocolViolationException;
import io.reactorrdma.it.support.ConnectionFixture;
import io.reactorrdma.it.support.Setup;
import io.reactorrdma.it.support.TestTransport;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

/** The offsets are those of native/transport/shm/layout.h. */
class RingSlotTest {
    private static final int CLIENT_SLOTS = 384;
    private static final int SLOT = 128;
    private static final int LENGTH = 8;

    @Test
    void aCorruptSlotIsAProtocolViolation() throws IOException {
        assumeTrue(TestTransport.transport() == Transport.SHM, "it takes shm");
        try (ConnectionFixture fixture = new ConnectionFixture(Setup.NO_WINDOWS);
                RandomAccessFile memory = new RandomAccessFile("/proc/self/mem", "rw")) {
            List<String> before = rings();
            ConnectionFixture.Pair pair = fixture.pair();
            List<String> added = rings();
            added.removeAll(before);
            assertThat(added).as("one mapping for each end").hasSize(2);
            Runnable resume = fixture.pause(pair.client().scheduler());

            long slot = Long.parseLong(added.get(0).split("-")[0], 16) + CLIENT_SLOTS;
            int sequence = 1;
            for (memory.seek(slot); memory.readInt() != 0; memory.seek(slot)) {
                slot += SLOT;
                sequence++;
            }
            memory.seek(slot + LENGTH);
            memory.write(new byte[] {-1, -1, -1, 127});
            memory.seek(slot);
            memory.write(sequence);
            await(pair.server().send(Message.of("wake up")).onErrorComplete());

            assertThat(failure(
                            ProtocolViolationException.class,
                            pair.server().receive().then()))
                    .hasMessageContaining("records are corrupt");
            resume.run();
        }
    }

    private static List<String> rings() throws IOException {
        List<String> lines = new ArrayList<>(Files.readAllLines(Path.of("/proc/self/maps")));
        lines.removeIf(line -> !line.contains("reactor-rdma-ring"));
        return lines;
    }
}
