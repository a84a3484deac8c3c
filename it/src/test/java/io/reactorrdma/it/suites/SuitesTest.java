package io.reactorrdma.it.suites;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import io.reactorrdma.it.blocking.Hound;
import io.reactorrdma.it.durable.PowerCuts;
import io.reactorrdma.it.support.Needs;
import io.reactorrdma.it.support.Where;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.DynamicNode;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.Timeout;
import org.opentest4j.TestAbortedException;

/** The suite on every transport and library but plain shm, which this JVM runs itself. */
class SuitesTest {
    private static final String GUEST_HOST = "192.0.2.1";
    static final String LOOPBACK = "fabric://127.0.0.1:0?provider=";

    /** A guest has one thread of the host, so two runs at a time suit the smallest machines. */
    @TestFactory
    @Timeout(value = 45, unit = TimeUnit.MINUTES)
    List<DynamicNode> suites() throws InterruptedException {
        List<Callable<List<DynamicNode>>> jobs = List.of(
                SuitesTest::verbs,
                SuitesTest::fabricOverVerbs,
                SuitesTest::powerCuts,
                SuitesTest::checkedJni,
                SuitesTest::systemLibfabric,
                SuitesTest::newerLibfabric,
                SuitesTest::strictProvider,
                SuitesTest::sanitizers,
                SuitesTest::blockHound);
        ExecutorService threads = Executors.newFixedThreadPool(2);
        try {
            List<DynamicNode> results = new ArrayList<>();
            for (Future<List<DynamicNode>> job : threads.invokeAll(jobs)) {
                try {
                    results.addAll(job.get());
                } catch (ExecutionException e) {
                    results.add(DynamicTest.dynamicTest("a run that was skipped or has failed", () -> {
                        throw e.getCause();
                    }));
                }
            }
            return results;
        } finally {
            threads.shutdownNow();
        }
    }

    static String at(String address) {
        return "-D" + Where.ADDRESS + "=" + address;
    }

    private static String only(String setups) {
        return "-Dit.setups="
                + (Boolean.getBoolean("it.everySetup") ? "ONE_POLLER,TWO_POLLERS,MASKED,NO_WINDOWS" : setups);
    }

    /** Returns the address of this host's device; or none, having made the guest ready. */
    private static Optional<String> device() throws IOException {
        Optional<String> device = Boolean.getBoolean("it.quick") ? Optional.empty() : Card.address();
        if (device.isEmpty()) {
            prepareGuest();
        }
        return device;
    }

    private static synchronized void prepareGuest() {
        assumeFalse(Boolean.getBoolean("it.quick"), "a quick run leaves out devices");
        Needs.prepare("a run in the guest", Needs.ROOT.resolve("it/guest/image").toString());
    }

    private static List<DynamicNode> verbs() throws IOException {
        Optional<String> device = device();
        String address = at("verbs://" + device.orElse(GUEST_HOST) + ":0");
        Run system = new Run("verbs", List.of(), List.of(address), Run.suiteAnd("tools.ToolsTest"));
        String newer;
        try {
            newer = Needs.newer("rdma-core");
        } catch (TestAbortedException e) {
            return Run.make(device.isEmpty(), system);
        }
        return Run.make(
                device.isEmpty(),
                system,
                new Run(
                        "verbs-native-flush",
                        List.of(newer),
                        List.of(address, "-Dit.rdmaCore=45", only("ONE_POLLER")),
                        Run.suiteAnd("durable.PmemTest")));
    }

    private static List<DynamicNode> fabricOverVerbs() throws IOException {
        Optional<String> device = device();
        String host = device.orElse(GUEST_HOST);
        Needs.compiled("rpma_client", "-lrpma");
        return Run.make(
                device.isEmpty(),
                new Run(
                        "verbs-rxm",
                        List.of(),
                        List.of(at("fabric://" + host + ":0?provider=verbs;ofi_rxm"), only("ONE_POLLER,MASKED")),
                        Run.SUITE),
                new Run(
                        "hosts",
                        List.of(),
                        List.of(at("verbs://" + host + ":0")),
                        List.of("hosts.OneCardTest", "hosts.InteropTest", "hosts.PortTest")),
                Sanitized.run(
                        "sanitized-verbs", List.of(at("verbs://" + host + ":0"), only("ONE_POLLER")), Run.SUITE));
    }

    private static List<DynamicNode> powerCuts() throws IOException {
        prepareGuest();
        int cuts = Integer.getInteger("it.powerCuts", 2);
        PowerCuts.run(Files.createDirectories(Run.FOLDER), cuts);
        return List.of();
    }

    /** On shm, with the JVM checking every JNI call, and on the newest Reactor and Micrometer. */
    private static List<DynamicNode> checkedJni() throws IOException {
        Path newest = Needs.ROOT.resolve("it/target/newest");
        assertThat(newest.resolve("reactor-core.jar")).exists();
        String classPath = newest + "/*" + File.pathSeparator + System.getProperty("java.class.path");
        Run run = new Run(
                "checked-jni",
                List.of(),
                List.of("-cp", classPath, "-Xcheck:jni"),
                Run.suiteAnd("hosts.OneAddressTest"));
        List<DynamicNode> results = new ArrayList<>(Run.make(false, run));
        results.add(DynamicTest.dynamicTest(
                "the JVM has no complaint",
                () -> assertThat(Files.readString(run.log()))
                        .doesNotContain("WARNING in native method", "WARNING: JNI", "FATAL ERROR", "Warning: SIG")));
        return results;
    }

    private static List<DynamicNode> systemLibfabric() throws IOException {
        return Run.make(
                false,
                new Run(
                        "tcp",
                        List.of(),
                        List.of(at(LOOPBACK + "tcp")),
                        Run.suiteAnd("tools.ToolsTest", "durable.KillTest")),
                new Run("tcp-rxm", List.of(), List.of(at(LOOPBACK + "tcp;ofi_rxm")), Run.SUITE));
    }

    private static List<DynamicNode> newerLibfabric() throws IOException {
        List<String> newer = List.of(Needs.newer("libfabric"));
        String version = "-Dit.libfabric=2.";
        return Run.make(
                false,
                new Run(
                        "tcp-newer",
                        newer,
                        List.of(at(LOOPBACK + "tcp"), version),
                        Run.suiteAnd("hosts.OneAddressTest")),
                new Run("tcp-rxm-newer", newer, List.of(at(LOOPBACK + "tcp;ofi_rxm"), version), Run.SUITE));
    }

    private static List<DynamicNode> sanitizers() throws IOException {
        String setups = only("TWO_POLLERS,MASKED");
        return Run.make(
                false,
                Sanitized.run("sanitized-shm", List.of(setups), Run.SUITE),
                Sanitized.run("sanitized-tcp", List.of(at(LOOPBACK + "tcp"), setups), Run.SUITE),
                Sanitized.run(
                        "sanitized-tcp-rxm", List.of(at(LOOPBACK + "tcp;ofi_rxm"), only("ONE_POLLER")), Run.SUITE));
    }

    private static List<DynamicNode> blockHound() throws IOException {
        return Run.make(false, hounded("blockhound-shm"), hounded("blockhound-tcp", at(LOOPBACK + "tcp")));
    }

    private static Run hounded(String name, String... more) {
        List<String> options = new ArrayList<>(List.of(
                "-XX:+AllowRedefinitionToAddDeleteMethods",
                "-Djdk.attach.allowAttachSelf=true",
                "-D" + Hound.FINDINGS + "=" + Run.findingsOf(name),
                only("ONE_POLLER,MASKED")));
        options.addAll(List.of(more));
        return new Run(name, List.of(), options, Run.suiteAnd("blocking"));
    }

    private static List<DynamicNode> strictProvider() throws IOException {
        String preload = "LD_PRELOAD=" + Needs.compiled("strict_provider", "-shared", "-fPIC");
        return Run.make(false, new Run("strict", List.of(preload), List.of(at(LOOPBACK + "strict")), Run.SUITE));
    }
}
