package io.reactorrdma.it.hosts;

import io.reactorrdma.Rdma;
import io.reactorrdma.it.support.Checks;
import io.reactorrdma.it.support.Exchange;
import io.reactorrdma.testing.Unhurried;
import java.lang.management.ManagementFactory;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import javax.management.JMException;
import javax.management.ObjectName;

/** Loads and uses libfabric while compiled code throws null-pointer exceptions, each of which is a SIGSEGV. */
public final class Thrower {
    private static final AtomicLong THROWN = new AtomicLong();
    private static final int HOT = 20_000;
    private static volatile int[] nothing;

    private Thrower() {}

    public static void main(String[] arguments) throws JMException {
        Thread thrower = new Thread(() -> {
            while (true) {
                THROWN.addAndGet(lengthOrOne());
            }
        });
        thrower.setDaemon(true);
        thrower.start();
        Checks.eventually("the code is hot", () -> THROWN.get() > HOT);
        List<String> before = handlers();

        Rdma.info();
        Rdma rdma = Rdma.shared();
        Exchange.verify(
                rdma,
                Unhurried.client(rdma)
                        .connectNow(Exchange.listen(rdma, "fabric://127.0.0.1:0?provider=tcp")
                                .address()));

        long thrown = THROWN.get();
        Checks.eventually("more are thrown", () -> THROWN.get() > thrown + HOT);
        System.out.println(before.equals(handlers()) ? "unchanged: " + before : before + " became " + handlers());
    }

    private static int lengthOrOne() {
        try {
            return nothing.length;
        } catch (NullPointerException e) {
            return 1;
        }
    }

    /** Returns the JVM's own account of its signal handlers. */
    private static List<String> handlers() throws JMException {
        Object report = ManagementFactory.getPlatformMBeanServer()
                .invoke(new ObjectName("com.sun.management:type=DiagnosticCommand"), "vmInfo", null, null);
        return report.toString()
                .lines()
                .map(String::strip)
                .filter(line -> line.matches("SIG[A-Z0-9]+: .*"))
                .toList();
    }
}
