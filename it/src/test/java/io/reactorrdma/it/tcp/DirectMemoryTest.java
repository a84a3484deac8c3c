package io.reactorrdma.it.tcp;

import static io.reactorrdma.it.support.Checks.await;
import static io.reactorrdma.it.support.Checks.failure;
import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.Listener;
import io.reactorrdma.Rdma;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.error.LimitException;
import io.reactorrdma.it.support.Child;
import io.reactorrdma.testing.Unhurried;
import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

/** A JVM whose own code has taken all of its direct memory. */
class DirectMemoryTest {
    public static void main(String[] arguments) {
        Rdma early = Rdma.builder().pollers(1).build();
        Rdma late = Rdma.builder().pollers(1).build();
        Listener listener =
                await(Unhurried.server(early).handle(c -> c.send(c.receive())).bind(OnTcp.ANY_PORT));
        List<ByteBuffer> hog = new ArrayList<>();
        try {
            while (true) {
                hog.add(ByteBuffer.allocateDirect(16 << 10));
            }
        } catch (OutOfMemoryError full) {
            System.out.println(
                    failure(LimitException.class, Unhurried.client(late).connect(listener.address()))
                            .getMessage());
            System.out.println(
                    failure(LimitException.class, Unhurried.server(late).bind(OnTcp.ANY_PORT))
                            .getMessage());
            Connection connection = await(Unhurried.client(early).connect(listener.address()));
            OnTcp.assertEchoes(connection, "alive");
            Reference.reachabilityFence(hog);
        } finally {
            early.dispose();
            late.dispose();
        }
    }

    @Test
    void aListenerGoesOnAndWhatIsNewIsToldTheSetting() {
        Child.Outcome outcome = new Child(
                        new ProcessBuilder(Child.java("-XX:MaxDirectMemorySize=8m", DirectMemoryTest.class.getName())))
                .outcome();

        assertThat(outcome.status()).as(outcome.text()).isZero();
        assertThat(outcome.lines())
                .hasSize(2)
                .allSatisfy(line -> assertThat(line).contains("-XX:MaxDirectMemorySize"));
    }
}
