package io.reactorrdma.it.fuzz;

import static io.reactorrdma.it.support.Checks.await;
import static io.reactorrdma.it.support.Checks.failure;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.reactorrdma.connection.Message;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.error.ProtocolViolationException;
import io.reactorrdma.internal.transport.shm.RingLayout;
import io.reactorrdma.it.support.ConnectionFixture;
import io.reactorrdma.it.support.Setup;
import io.reactorrdma.it.support.TestTransport;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A peer's process writes nonsense into a connection's rings. */
class RingRecordTest {
    @ParameterizedTest
    @CsvSource({"0, 8388607, past the end", "0, 4194000, past the end", "3, 0, unknown kind", "0, 2, cut short"})
    void aCorruptRecordIsAProtocolViolation(int kind, int length, String words) throws IOException {
        corrupt(words, (memory, clients) -> {
            long record = clients + RingLayout.RECORDS;
            int number = 0;
            for (long header = read(memory, record); RingLayout.isStamped(header, number); number++) {
                record += RingLayout.sizeOf(RingLayout.lengthOf(header));
                header = read(memory, record);
            }
            long header = RingLayout.header(number, kind, length, 0);
            memory.seek(record);
            memory.write(ByteBuffer.allocate(3)
                    .put((byte) header)
                    .putShort(Short.reverseBytes((short) (header >> 8)))
                    .array());
            memory.write((int) (header >> 24)); // the stamp, last
        });
    }

    private interface Corruption {
        void apply(RandomAccessFile memory, long clientsRing) throws IOException;
    }

    private static long read(RandomAccessFile memory, long address) throws IOException {
        memory.seek(address);
        return Long.reverseBytes(memory.readLong());
    }

    private static void corrupt(String words, Corruption corruption) throws IOException {
        assumeTrue(TestTransport.transport() == Transport.SHM, "it takes shm");
        try (ConnectionFixture fixture = new ConnectionFixture(Setup.NO_WINDOWS);
                RandomAccessFile memory = new RandomAccessFile("/proc/self/mem", "rw")) {
            List<String> before = rings();
            ConnectionFixture.Pair pair = fixture.pair();
            List<String> added = rings();
            added.removeAll(before);
            assertThat(added).as("one mapping for each end").hasSize(2);

            Runnable resume = fixture.pause(pair.client().scheduler());
            // The two rings end the mapping.
            corruption.apply(memory, Long.parseLong(added.get(0).split("[- ]")[1], 16) - 2L * RingLayout.SIZE);
            await(pair.server().send(Message.of("wake up")).onErrorComplete());

            assertThat(failure(
                            ProtocolViolationException.class,
                            pair.server().receive().then()))
                    .hasMessageContaining(words);
            resume.run();
        }
    }

    private static List<String> rings() throws IOException {
        List<String> lines = new ArrayList<>(Files.readAllLines(Path.of("/proc/self/maps")));
        lines.removeIf(line -> !line.contains("reactor-rdma-ring"));
        return lines;
    }
}
