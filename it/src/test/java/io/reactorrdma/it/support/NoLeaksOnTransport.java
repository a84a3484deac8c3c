package io.reactorrdma.it.support;

import io.reactorrdma.testing.NoLeaks;
import java.io.IOException;

/** System libraries keep their devices open from their first use, so that comes before the first test. */
public final class NoLeaksOnTransport extends NoLeaks {
    @Override
    protected void warmUp() throws IOException {
        super.warmUp();
        try (Rig rig = new Rig(Setup.ONE_POLLER)) {
            rig.pair();
        }
    }
}
