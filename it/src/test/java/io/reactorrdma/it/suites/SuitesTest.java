package io.reactorrdma.it.suites;

import static io.reactorrdma.it.suites.SuitesTest.LOOPBACK;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import io.reactorrdma.it.apart.ServerProcess;
import io.reactorrdma.it.blocking.Hound;
import io.reactorrdma.it.durable.PowerCuts;
import io.reactorrdma.it.support.Needs;
import io.reactorrdma.it.support.Report;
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

/** The suite on every transport and library but plain shm, which this JVM runs itself. */
class SuitesTest {
    private static final String LIGHT = "-D" + Report.WITHOUT_TAG + "=heavy";
    private static final String SELF_ATTACH = "-Djdk.attach.allowAttachSelf=true";
    private static final String GUEST_HOST = "192.0.2.1";
    static final String LOOPBACK = "fabric://127.0.0.1:0?provider=";

    /** A guest has one thread of the host, so two runs at a time suit the smallest machines. */
    @TestFactory
    @Timeout(value = 75, unit = TimeUnit.MINUTES)
    List<DynamicNode> suites() throws InterruptedException {
        List<Callable<List<DynamicNode>>> jobs = List.of(
                SuitesTest::verbs,
                SuitesTest::verbsPrograms,
                SuitesTest::fabricOverVerbs,
                SuitesTest::verbsFaults,
                SuitesTest::newerRdmaCore,
                SuitesTest::powerCuts,
                SuitesTest::rsocketOnVerbs,
                SuitesTest::rsocket,
                SuitesTest::systemLibfabric,
                SuitesTest::twoProcesses,
                SuitesTest::shmFaults,
                SuitesTest::sanitizers,
                SuitesTest::newerLibfabric,
                SuitesTest::blockHound,
                SuitesTest::checkedJni,
                SuitesTest::strictProvider);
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

    private static String onVerbs(Optional<String> device) {
        return at("verbs://" + device.orElse(GUEST_HOST) + ":0");
    }

    private static List<DynamicNode> verbs() throws IOException {
        Optional<String> device = device();
        return Run.make(device.isEmpty(), new Run("verbs", List.of(), List.of(onVerbs(device)), Run.SUITE));
    }

    private static List<DynamicNode> verbsPrograms() throws IOException {
        Optional<String> device = device();
        Needs.compiled("rpma_client", "-lrpma");
        List<String> tests = List.of("tools.ToolsTest", "hosts.OneCardTest", "hosts.InteropTest", "hosts.PortTest");
        return Run.make(device.isEmpty(), new Run("verbs-programs", List.of(), List.of(onVerbs(device)), tests));
    }

    private static List<DynamicNode> verbsFaults() throws IOException {
        Optional<String> device = device();
        return Run.make(
                device.isEmpty(), new Run("verbs-faults", List.of(), List.of(onVerbs(device)), List.of("faults")));
    }

    /** With native flush, and under the sanitizers. */
    private static List<DynamicNode> newerRdmaCore() throws IOException {
        Optional<String> device = device();
        Run run = Sanitized.run(
                "verbs-newer-sanitized",
                List.of(onVerbs(device), "-Dit.rdmaCore=45", only("ONE_POLLER")),
                Run.suiteAnd("fuzz", "durable.PmemTest"));
        return Run.make(device.isEmpty(), run.with(Needs.newer("rdma-core")));
    }

    private static List<DynamicNode> fabricOverVerbs() throws IOException {
        Optional<String> device = device();
        String address = at("fabric://" + device.orElse(GUEST_HOST) + ":0?provider=verbs");
        return Run.make(
                device.isEmpty(),
                new Run("verbs-rxm", List.of(), List.of(address + ";ofi_rxm", only("ONE_POLLER,MASKED")), Run.SUITE),
                new Run("verbs-provider", List.of(), List.of(address), List.of("scenarios.QueuePairTest")));
    }

    private static List<DynamicNode> rsocket() throws IOException {
        return Run.make(false, rsocketRun("rsocket-shm"), rsocketRun("rsocket-tcp", at(LOOPBACK + "tcp")));
    }

    private static List<DynamicNode> rsocketOnVerbs() throws IOException {
        Optional<String> device = device();
        return Run.make(
                device.isEmpty(), rsocketRun("rsocket-verbs", onVerbs(device), "-Dit.selection=" + device.isEmpty()));
    }

    private static Run rsocketRun(String name, String... more) {
        String jars = Needs.ROOT.resolve("it/target/rsocket") + "/*";
        List<String> options =
                new ArrayList<>(List.of("-cp", System.getProperty("java.class.path") + File.pathSeparator + jars));
        options.addAll(List.of(more));
        return new Run(name, List.of(), options, List.of("rsocket"));
    }

    private static List<DynamicNode> shmFaults() throws IOException {
        return Run.make(false, new Run("shm-faults", List.of(), List.of(), List.of("faults")));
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
                List.of("-cp", classPath, "-Xcheck:jni", only("TWO_POLLERS,MASKED")),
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
                        Run.suiteAnd("faults", "tools.ToolsTest", "tools.SamplesTest", "durable.KillTest")),
                new Run("tcp-rxm", List.of(), List.of(at(LOOPBACK + "tcp;ofi_rxm"), LIGHT), Run.suiteAnd("faults")));
    }

    private static List<DynamicNode> newerLibfabric() throws IOException {
        List<String> newer = List.of(Needs.newer("libfabric"));
        String version = "-Dit.libfabric=2.";
        return Run.make(
                false,
                new Run(
                        "tcp-newer",
                        newer,
                        List.of(at(LOOPBACK + "tcp"), version, LIGHT),
                        Run.suiteAnd("faults", "hosts.OneAddressTest")),
                new Run(
                        "tcp-rxm-newer",
                        newer,
                        List.of(at(LOOPBACK + "tcp;ofi_rxm"), version, only("ONE_POLLER,MASKED")),
                        Run.SUITE));
    }

    private static List<DynamicNode> twoProcesses() throws IOException {
        return Run.make(
                false,
                apart("apart-tcp", at(LOOPBACK + "tcp"), only("ONE_POLLER,MASKED,NO_WINDOWS")),
                apart("apart-tcp-rxm", at(LOOPBACK + "tcp;ofi_rxm"), only("ONE_POLLER")),
                apart("apart-shm", only("ONE_POLLER")));
    }

    private static Run apart(String name, String... more) {
        List<String> options = new ArrayList<>(List.of(SELF_ATTACH, "-D" + ServerProcess.APART + "=true"));
        options.addAll(List.of(more));
        return new Run(name, List.of(), options, List.of("contract", "apart"));
    }

    private static List<DynamicNode> sanitizers() throws IOException {
        String setups = only("TWO_POLLERS,MASKED");
        List<String> all = Run.suiteAnd("fuzz", "faults.ClosingTest", "faults.MemoryTest");
        return Run.make(
                false,
                Sanitized.run("sanitized-shm", List.of(setups), all),
                Sanitized.run("sanitized-tcp", List.of(at(LOOPBACK + "tcp"), setups), all),
                Sanitized.run("sanitized-tcp-rxm", List.of(at(LOOPBACK + "tcp;ofi_rxm"), only("ONE_POLLER")), all));
    }

    private static List<DynamicNode> blockHound() throws IOException {
        return Run.make(false, hounded("blockhound-shm"), hounded("blockhound-tcp", at(LOOPBACK + "tcp")));
    }

    private static Run hounded(String name, String... more) {
        List<String> options = new ArrayList<>(List.of(
                "-XX:+AllowRedefinitionToAddDeleteMethods",
                SELF_ATTACH,
                "-D" + Hound.FINDINGS + "=" + Run.findingsOf(name),
                only("ONE_POLLER,MASKED")));
        options.addAll(List.of(more));
        return new Run(name, List.of(), options, Run.suiteAnd("blocking"));
    }

    private static List<DynamicNode> strictProvider() throws IOException {
        String preload = "LD_PRELOAD=" + Needs.compiled("strict_provider", "-shared", "-fPIC");
        return Run.make(
                false,
                new Run(
                        "strict",
                        List.of(preload),
                        List.of(at(LOOPBACK + "strict")),
                        Run.suiteAnd("fuzz.NotesFuzzTest")));
    }
}
