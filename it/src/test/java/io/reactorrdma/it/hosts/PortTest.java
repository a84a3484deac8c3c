package io.reactorrdma.it.hosts;

import static io.reactorrdma.it.support.Checks.await;
import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.Listener;
import io.reactorrdma.Rdma;
import io.reactorrdma.endpoint.DeviceEvent;
import io.reactorrdma.endpoint.Endpoint;
import io.reactorrdma.it.support.ConnectionFixture;
import io.reactorrdma.it.support.Log;
import io.reactorrdma.it.support.Prerequisites;
import io.reactorrdma.it.support.Setup;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** A device's events, in the guest. It has a device of its own, as Soft-RoCE connects no more after this. */
class PortTest {
    /** Before the count of descriptors, as librdmacm keeps a device open for life. */
    @BeforeAll
    static void addADevice() {
        Prerequisites.machineWith("the guest, and it changes the network", Boolean.getBoolean("it.guest"));
        Prerequisites.prepare(
                "a second device",
                "sh",
                "-ec",
                "ip link add flap type dummy; ip address add 203.0.113.1/24 dev flap; ip link set flap up;"
                        + " rdma link add rxe2 type rxe netdev flap");
        Rdma.info();
    }

    @Test
    void aPortThatGoesDownAndUpIsADeviceEvent() {
        try (ConnectionFixture fixture = new ConnectionFixture(Setup.ONE_POLLER);
                Log.Copy log = Log.copy()) {
            Listener listener = fixture.keep(await(fixture.server().bind("verbs://203.0.113.1:0")));
            Endpoint endpoint = fixture.keep(await(fixture.client().endpoint(listener.address())));
            CompletableFuture<List<DeviceEvent>> events = endpoint.deviceEvents()
                    .filter(event -> event.kind().startsWith("PORT"))
                    .take(2)
                    .collectList()
                    .toFuture();
            Prerequisites.prepare("a port go down", "sh", "-c", "ip link set flap down; ip link set flap up");

            assertThat(await(events)).extracting(DeviceEvent::kind).containsExactly("PORT_ERR", "PORT_ACTIVE");
            assertThat(await(events).get(0).port()).hasValue(1);
            log.await("rxe2 reports PORT_ERR on port 1");
        }
    }
}
