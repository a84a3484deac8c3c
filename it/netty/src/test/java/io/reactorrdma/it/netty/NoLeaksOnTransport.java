package io.reactorrdma.it.netty;

import io.reactorrdma.Rdma;
import io.reactorrdma.testing.NoLeaks;
import java.io.IOException;
import java.net.SocketAddress;

/** A device's libraries keep it open from its first use. */
final class NoLeaksOnTransport extends NoLeaks {
    @Override
    protected void warmUp() throws IOException {
        super.warmUp();
        try (Wiring wiring = new Wiring(Rdma.builder().pollers(1))) {
            Recorder served = new Recorder();
            SocketAddress address = Wiring.open(
                            wiring.server().childHandler(served).bind(Wiring.LOOPBACK, 0))
                    .localAddress();
            Wiring.open(wiring.client().handler(new Recorder()).connect(address));
            Wiring.await(served.active);
        }
    }
}
