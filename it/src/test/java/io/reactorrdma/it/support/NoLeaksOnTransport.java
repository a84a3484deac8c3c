package io.reactorrdma.it.support;

import io.reactorrdma.it.multiprocess.ServerProcess;
import io.reactorrdma.testing.NoLeaks;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.TestInstanceFactoryContext;

/** System libraries keep their devices open from their first use, so that comes before the first test. */
public final class NoLeaksOnTransport extends NoLeaks {
    private static final String EPOLL = "anon_inode:[eventpoll]";

    private Map<String, Integer> beforeInServerProcess;

    @Override
    protected void warmUp() throws IOException {
        super.warmUp();
        try (ConnectionFixture fixture = new ConnectionFixture(Setup.ONE_POLLER)) {
            fixture.pair();
        }
    }

    @Override
    public void preConstructTestInstance(TestInstanceFactoryContext factory, ExtensionContext context)
            throws IOException {
        super.preConstructTestInstance(factory, context);
        if (ServerProcess.isMultiprocess()) {
            ServerProcess.forget();
            beforeInServerProcess = ServerProcess.run(NoLeaks::census);
        }
    }

    @Override
    public void afterEach(ExtensionContext context) throws InterruptedException {
        super.afterEach(context);
        if (ServerProcess.isMultiprocess()) {
            Map<String, Integer> before = beforeInServerProcess;
            ServerProcess.run(() -> {
                new NoLeaksOnTransport().awaitNoLeakSince(before);
                return null;
            });
        }
    }

    /**
     * ofi_rxm never closes the registration of a long send that is cut, so its domain cannot be closed. On tcp 2.x a
     * domain has an epoll set and a pair of sockets. Our own code is held to zero by the same tests on the verbs
     * provider.
     */
    @Override
    protected boolean isAKnownLoss(Map<String, Integer> leaked) {
        int domains = leaked.getOrDefault(EPOLL, 0);
        return leaked.equals(Map.of(EPOLL, domains, "socket", 2 * domains))
                && List.of("tcp;ofi_rxm", "strict").contains(TestTransport.provider());
    }
}
