package io.reactorrdma.it.hosts;

import static io.reactorrdma.it.support.Checks.await;
import static io.reactorrdma.it.support.Checks.eventually;
import static io.reactorrdma.it.support.Checks.failure;
import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.Listener;
import io.reactorrdma.Rdma;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.error.ConnectionClosedException;
import io.reactorrdma.it.support.Checks;
import io.reactorrdma.it.support.Child;
import io.reactorrdma.it.support.ConnectionFixture;
import io.reactorrdma.it.support.Exchange;
import io.reactorrdma.it.support.Prerequisites;
import io.reactorrdma.it.support.Setup;
import io.reactorrdma.it.support.TestTransport;
import java.lang.reflect.Method;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

/** Deletes the guest's only device, and adds it again. */
class DeviceResetTest {
    private static void rdma(String arguments) {
        Child.Outcome outcome = new Child(new ProcessBuilder(("rdma link " + arguments).split(" "))).outcome();
        assertThat(outcome.status()).as(outcome.text()).isZero();
    }

    /** Returns what Spring's health indicator is given. */
    private static String healthOf(Rdma rdma) throws ReflectiveOperationException {
        Method of = Class.forName("io.reactorrdma.spring.Checkup").getDeclaredMethod("of", Rdma.class, Duration.class);
        of.setAccessible(true);
        return of.invoke(null, rdma, Checks.TIMEOUT).toString();
    }

    @Test
    void theSameRdmaAndListenerGoOnWhenTheDeviceIsBack() throws ReflectiveOperationException {
        Prerequisites.machineWith("the guest, and it changes the network", Boolean.getBoolean("it.guest"));
        try (ConnectionFixture fixture = new ConnectionFixture(Setup.TWO_POLLERS, true)) {
            Listener listener = fixture.keep(Exchange.listen(fixture.serverSide, TestTransport.freeAddress()));
            for (int round = 0; round < 2; round++) {
                Exchange.verify(fixture.clientSide, fixture.connect(listener));
                Connection cut = fixture.connect(listener);
                await(cut.remoteRegion("memory"));
                CompletableFuture<Void> receiving = cut.receive().then().toFuture();
                rdma("delete rxe0");
                failure(ConnectionClosedException.class, receiving);
                List<String> lost = List.of("The device rxe0", "The listener on " + listener.address());
                eventually(
                        "the server knows",
                        () -> fixture.serverSide.status().outages().equals(lost));
                eventually(
                        "the client knows",
                        () -> fixture.clientSide.status().outages().equals(lost.subList(0, 1)));
                assertThat(healthOf(fixture.serverSide)).contains("status=DOWN", "rxe0");
                rdma("add rxe0 type rxe netdev roce0");
                for (Rdma side : List.of(fixture.serverSide, fixture.clientSide)) {
                    eventually("all is back", () -> side.status().outages().isEmpty());
                    assertThat(healthOf(side)).contains("status=UP");
                }
            }
            Exchange.verify(fixture.clientSide, fixture.connect(listener));
        }
    }
}
