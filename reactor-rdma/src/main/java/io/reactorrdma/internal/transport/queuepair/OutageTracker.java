package io.reactorrdma.internal.transport.queuepair;

import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.loop.Poller;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.function.BooleanSupplier;
import reactor.util.Logger;
import reactor.util.Loggers;

/** What an {@code Rdma} has lost with a device, and keeps trying to get back. */
public final class OutageTracker {
    private static final Logger LOG = Loggers.getLogger(OutageTracker.class);
    private static final Duration RETRY = Duration.ofMillis(500);

    private final Set<Outage> current = ConcurrentHashMap.newKeySet();

    /** One device or listener that is out of service. Poller only. */
    public final class Outage {
        private final String subject;
        private final Poller poller;
        private final Executor worker;
        private final Runnable probe;
        private final BooleanSupplier restore;

        private Outage(String subject, Poller poller, Executor worker, Runnable probe, BooleanSupplier restore) {
            this.subject = subject;
            this.probe = probe;
            this.restore = restore;
            this.poller = poller;
            this.worker = worker;
        }

        private void tryLater() {
            if (current.contains(this) && !poller.isStopping()) {
                poller.schedule(RETRY, () -> worker.execute(this::probe));
            }
        }

        private void probe() {
            Runnable next = this::tryLater;
            try {
                probe.run();
                next = this::restore;
            } catch (RdmaException e) {
                LOG.debug("{} is not back. {}", subject, e.getMessage());
            } finally {
                poller.execute(next);
            }
        }

        private void restore() {
            if (current.contains(this) && restore.getAsBoolean()) {
                LOG.info("{} is back in service.", subject);
                end();
            }
            tryLater();
        }

        public void end() {
            current.remove(this);
        }
    }

    /**
     * From now on, {@code probe} runs off the poller at intervals. Whenever it has not thrown, {@code restore} runs on
     * the poller, until that succeeds. On that poller.
     */
    Outage begin(
            String subject, String cause, Poller poller, Executor worker, Runnable probe, BooleanSupplier restore) {
        LOG.warn("{} is out of service until it can be opened again: {}.", subject, cause);
        Outage outage = new Outage(subject, poller, worker, probe, restore);
        current.add(outage);
        outage.tryLater();
        return outage;
    }

    /** Any thread. */
    public List<String> subjects() {
        return current.stream().map(outage -> outage.subject).sorted().toList();
    }
}
