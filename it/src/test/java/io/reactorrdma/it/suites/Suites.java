package io.reactorrdma.it.suites;

import static io.reactorrdma.it.suites.Part.DEVICE;
import static io.reactorrdma.it.suites.Part.GATE;
import static io.reactorrdma.it.suites.Part.HOST;
import static io.reactorrdma.it.suites.Part.TOOLS;
import static io.reactorrdma.it.support.Setup.MASKED;
import static io.reactorrdma.it.support.Setup.NO_WINDOWS;
import static io.reactorrdma.it.support.Setup.ONE_POLLER;
import static io.reactorrdma.it.support.Setup.TWO_POLLERS;

import io.reactorrdma.it.blocking.BlockHoundSetup;
import io.reactorrdma.it.multiprocess.ServerProcess;
import io.reactorrdma.it.support.Build;
import io.reactorrdma.it.support.Cards;
import io.reactorrdma.it.support.Efa;
import io.reactorrdma.it.support.Log;
import io.reactorrdma.it.support.Prerequisites;
import io.reactorrdma.it.support.Setup;
import io.reactorrdma.it.support.TestTransport;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** Every suite. One that names no provider or device runs on shm, and one that names no setups runs all four. */
final class Suites {

    private static final String[] CORE = {"contract", "transport", "scenarios"};
    private static final String MOVE = "frontdoor.MoveTest";

    private static final String[] OUTSIDE = {"NettysOwnTest", "GrpcInteropTest"};
    private static final String OWN_PORT = "-Dit.ownPort=true";
    private static final String RXM = "tcp;ofi_rxm";
    private static final String VERBS = "verbs://%s:0";
    private static final String FABRIC_ON_VERBS = "fabric://%s:0?provider=verbs";
    private static final String SELF_ATTACH = "-Djdk.attach.allowAttachSelf=true";
    /** The compiler and the collector that services run on. The other suites start faster without them. */
    private static final String[] SERVER_JVM = {"-XX:TieredStopAtLevel=4", "-XX:-UseSerialGC", "-XX:+UseG1GC"};

    private Suites() {}

    static List<Suite> all() {
        return Stream.of(gate(), gateVariants(), host(), variants(), overSockets(), device(), cards(), tools())
                .flatMap(List::stream)
                .toList();
    }

    private static List<Suite> gate() {
        return List.of(
                new Suite("lint", GATE, 90).tests("lint"),
                new Suite("unit", GATE, 40).module("reactor-rdma").options(SERVER_JVM),
                new Suite("unit-gateway", GATE, 5).module("samples/gateway"),
                new Suite("unit-bench", GATE, 5).module("it/bench"),
                new Suite("runner", GATE, 20).tests("suites").except("suites.ShmFuzzTest", "suites.JazzerTest"),
                new Suite("shm", GATE, 100).tests(CORE).tests("faults").light().options(SERVER_JVM),
                new Suite("tcp", GATE, 60)
                        .onTcp()
                        .tests(CORE)
                        .tests("faults", "tcp")
                        .light()
                        .setups(TWO_POLLERS),
                new Suite("verbs", GATE, 200)
                        .onDevice(VERBS)
                        .tests(
                                "contract",
                                "scenarios.QueuePairTest",
                                "scenarios.DatagramTest",
                                "transport.TwoProcessTest",
                                "cards",
                                MOVE)
                        .setups(TWO_POLLERS)
                        .light()
                        .with(Suites::makeCertificates)
                        .with(Suites::compileShim),
                new Suite("iwarp", GATE, 100)
                        .onSoftIwarp()
                        .tests("iwarp", "contract.ModelTest", "contract.OneSidedTest", MOVE)
                        .setups(TWO_POLLERS)
                        .with(Suites::makeCertificates)
                        .with(Suites::compileShim),
                rsocket("rsocket-shm", GATE, 5).except("rsocket.RSocketsOwnTest"),
                netty(
                        "netty",
                        GATE,
                        15,
                        "BufferLeaksCheck",
                        "ByteBufsTest",
                        "ChoosingTest",
                        "EventLoopTest",
                        "StreamTest"),
                boot("boot3", GATE, "it/spring", Build.BOOT),
                new Suite("stored", GATE, 5).tests("stored"));
    }

    private static List<Suite> gateVariants() {
        return Stream.of(
                        new Suite("tls", GATE, 30)
                                .onTcp()
                                .withTls()
                                .tests("contract")
                                .setups(TWO_POLLERS)
                                .options(SERVER_JVM),
                        new Suite("no-natives", GATE, 20)
                                .onTcp()
                                .withoutNatives()
                                .tests("contract", "portable")
                                .setups(TWO_POLLERS),
                        sanitized("sanitized-shm", GATE, 40)
                                .tests("suites.ShmFuzzTest")
                                .setups(MASKED)
                                .options("-Xcheck:jni"),
                        strict("strict", GATE, 20)
                                .tests("contract", "fuzz.ControlMessageFuzzTest")
                                .setups(TWO_POLLERS),
                        efa("efa-slice", GATE, 10)
                                .tests("contract.MessagesTest", "contract.ModelTest", "contract.OneSidedTest", MOVE)
                                .setups(TWO_POLLERS),
                        netty("netty-outside", GATE, 100, OUTSIDE).options(SERVER_JVM),
                        new Suite("manual", GATE, 90)
                                .tests("packaging.ManualTest", "packaging.ArtifactsTest", "packaging.WirePageTest"),
                        underBlockHound("blockhound-shm", GATE, 10)
                                .tests("contract")
                                .setups(ONE_POLLER))
                .map(Suite::variant)
                .toList();
    }

    private static List<Suite> host() {
        return List.of(
                new Suite("shm-heavy", HOST, 80).tests("faults").with(Suites::onlyHeavy),
                new Suite("tcp-heavy", HOST, 130).onTcp().tests("faults", "tcp").with(Suites::onlyHeavy),
                new Suite("tcp-setups", HOST, 20).onTcp().tests("contract").setups(ONE_POLLER, MASKED, NO_WINDOWS),
                new Suite("jazzer", HOST, 60).tests("suites.JazzerTest"),
                efa("efa", HOST, 80)
                        .tests("contract", "efa", "transport.TwoProcessTest", "frontdoor.BurstTest")
                        .setups(TWO_POLLERS, MASKED),
                efa("efa-emulating", HOST, 30)
                        .tests("contract")
                        .setups(ONE_POLLER)
                        .with(launch -> launch.environment("EFA_EMULATES=1")),
                new Suite("newest-reactor", HOST, 30)
                        .tests(CORE)
                        .setups(TWO_POLLERS, MASKED)
                        .options("-Xcheck:jni")
                        .with(launch -> launch.firstOnClassPath(jarsIn("newest"))),
                new Suite("java25", HOST, 30)
                        .tests("contract")
                        .setups(TWO_POLLERS, MASKED)
                        .with(launch -> launch.firstOnClassPath(jarsIn("newest")))
                        .with(launch -> launch.javaCommand(List.of(
                                Prerequisites.jdk(25).resolve("bin/java").toString()))),
                multiprocess("multiprocess-shm", 40).setups(ONE_POLLER),
                multiprocess("multiprocess-tcp", 80).onTcp().setups(ONE_POLLER, MASKED, NO_WINDOWS),
                Sanitized.of(new Suite("sanitized-shm-pollers", HOST, 10)
                        .tests("contract")
                        .setups(TWO_POLLERS)),
                sanitized("sanitized-tcp", HOST, 40).onTcp().setups(TWO_POLLERS).options("-Xcheck:jni"),
                underBlockHound("blockhound-shm-masked", HOST, 40).tests(CORE).setups(MASKED),
                underBlockHound("blockhound-tcp", HOST, 40).onTcp().tests(CORE).setups(ONE_POLLER, MASKED),
                underBlockHound("blockhound-tls", HOST, 30)
                        .onTcp()
                        .withTls()
                        .tests("contract")
                        .setups(ONE_POLLER)
                        .options(SERVER_JVM),
                netty("netty-tcp", HOST, 100, "NettysOwnTest", "GrpcInteropTest", "StreamTest")
                        .onTcp()
                        .options(SERVER_JVM),
                efa(netty("netty-efa", HOST, 20, "StreamTest")).options(OWN_PORT),
                rsocket("rsocket-shm-own", HOST, 90).except("rsocket.FramesTest"),
                rsocket("rsocket-tcp", HOST, 120).onTcp());
    }

    /** With TLS, without native code, and on Arm. */
    private static List<Suite> variants() {
        return List.of(
                new Suite("tls-faults", HOST, 200)
                        .onTcp()
                        .withTls()
                        .tests(
                                "faults",
                                "scenarios.ScaleTest",
                                "transport.AdmissionTest",
                                "transport.BudgetTest",
                                "transport.LimitsTest",
                                "transport.TwoProcessTest",
                                "hosts.TwoHostsTest",
                                "hosts.PartitionTest")
                        .options(SERVER_JVM),
                new Suite("tls-shm", HOST, 20).withTls().tests("contract").setups(ONE_POLLER),
                efa("tls-efa", HOST, 40)
                        .withTls()
                        .tests("contract")
                        .setups(TWO_POLLERS)
                        .options(SERVER_JVM),
                new Suite("no-natives-faults", HOST, 60)
                        .onTcp()
                        .withoutNatives()
                        .tests(
                                "transport",
                                "stored",
                                "tcp.ProxyTest",
                                "faults.ClosingTest",
                                "faults.DeadPeerTest",
                                "faults.FullHeapTest",
                                "faults.WaitingTest")
                        .options("-D" + Log.NO_NATIVES_IS_INCIDENTAL + "=true")
                        .light(),
                new Suite("no-natives-unit", HOST, 10)
                        .module("reactor-rdma", "io.reactorrdma.FileRegionTest", "io.reactorrdma.SlicePoolTest")
                        .options("-Dreactorrdma.tmpdir=absent")
                        .with(launch -> launch.junit("--exclude-tag=native")),
                new Suite("arm-shm", HOST, 90).onArm().tests("contract").setups(TWO_POLLERS),
                new Suite("arm-tcp", HOST, 90).onArm().onTcp().tests("contract").setups(TWO_POLLERS));
    }

    /** Our code for libfabric, over the providers that need no device. */
    private static List<Suite> overSockets() {
        return List.of(
                new Suite("fabric-msg", HOST, 90)
                        .onProvider("tcp")
                        .tests(CORE)
                        .tests("faults")
                        .light()
                        .setups(TWO_POLLERS, MASKED),
                new Suite("fabric-rdm", HOST, 60)
                        .onProvider(RXM)
                        .tests(CORE)
                        .tests("faults")
                        .light()
                        .setups(ONE_POLLER, MASKED),
                strict("strict-setups", HOST, 40).tests(CORE).setups(ONE_POLLER, MASKED, NO_WINDOWS),
                multiprocess("multiprocess-fabric", 60).onProvider(RXM).setups(ONE_POLLER),
                sanitized("sanitized-fabric-msg", HOST, 40).onProvider("tcp").setups(TWO_POLLERS, MASKED),
                sanitized("sanitized-fabric-rdm", HOST, 30).onProvider(RXM).setups(ONE_POLLER));
    }

    private static List<Suite> device() {
        return List.of(
                new Suite("verbs-setups", DEVICE, 230)
                        .onDevice(VERBS)
                        .tests(CORE)
                        .except("scenarios.QueuePairTest", "scenarios.DatagramTest", "transport.TwoProcessTest")
                        .setups(ONE_POLLER, MASKED, NO_WINDOWS),
                Sanitized.of(new Suite("verbs-shared-receives", DEVICE, 200))
                        .onDevice(VERBS)
                        .tests("contract", "faults.DeadPeerTest", "faults.ClosingTest")
                        .setups(TWO_POLLERS)
                        .options("-D" + Setup.SHARED_RECEIVES + "=true"),
                new Suite("verbs-posts", DEVICE, 300)
                        .onDevice(VERBS)
                        .tests("cards.PostsTest")
                        .with(Suites::onlyHeavy)
                        .with(Suites::compileShim),
                new Suite("iwarp-contract", DEVICE, 150)
                        .onSoftIwarp()
                        .tests("contract", "transport.TwoProcessTest")
                        .setups(TWO_POLLERS),
                new Suite("verbs-burst", DEVICE, 200).onDevice(VERBS).tests("frontdoor.BurstTest"),
                new Suite("iwarp-burst", DEVICE, 200).onSoftIwarp().tests("frontdoor.BurstTest"),
                new Suite("verbs-interop", DEVICE, 120).onDevice(VERBS).tests("hosts.InteropTest"),
                new Suite("verbs-faults", DEVICE, 500).onDevice(VERBS).tests("faults"),
                new Suite("verbs-programs", DEVICE, 220)
                        .onDevice(VERBS)
                        .tests("tools.ToolsTest", "hosts.OneCardTest", "hosts.PortTest"),
                new Suite("verbs-reset", DEVICE, 40).onDevice(VERBS).tests("hosts.DeviceResetTest"),
                Sanitized.of(new Suite("verbs-newer-sanitized", DEVICE, 220))
                        .onDevice(VERBS)
                        .tests(CORE)
                        .tests("fuzz", "durable.PmemTest")
                        .setups(ONE_POLLER)
                        .options("-Dit.rdmaCore=45")
                        .with(launch -> launch.environment(Prerequisites.newer("rdma-core")))
                        .with(Suites::attachNvdimm),
                new Suite("verbs-rxm", DEVICE, 260)
                        .onDevice(FABRIC_ON_VERBS + ";ofi_rxm")
                        .tests(CORE)
                        .setups(ONE_POLLER, MASKED),
                new Suite("verbs-provider", DEVICE, 110)
                        .onDevice(FABRIC_ON_VERBS)
                        .tests("scenarios.QueuePairTest"),
                netty("netty-verbs", DEVICE, 100, "ByteBufsTest", "ChoosingVerbsTest", "StreamTest")
                        .onDevice(VERBS),
                netty("netty-verbs-outside", DEVICE, 600, OUTSIDE).onDevice(VERBS),
                netty("netty-iwarp", DEVICE, 60, "StreamTest").onSoftIwarp().options(OWN_PORT),
                rsocket("rsocket-verbs", DEVICE, 50).onDevice(VERBS),
                new Suite("power-cuts", DEVICE, 60)
                        .needingDevice()
                        .with(launch -> Prerequisites.guest("rxe"))
                        .tests("durable.PowerCutTest"));
    }

    private static List<Suite> cards() {
        return Cards.ALL.stream()
                .map(card -> new Suite("card-" + card, DEVICE, 120)
                        .onDevice(VERBS)
                        .tests("contract")
                        .setups(TWO_POLLERS)
                        .with(launch -> Cards.environment(Cards.compile(launch.folder), card)
                                .forEach(launch::environment)))
                .toList();
    }

    private static List<Suite> tools() {
        return List.of(
                new Suite("tools", TOOLS, 300).tests("tools"),
                new Suite("tools-tcp", TOOLS, 120)
                        .onTcp()
                        .tests("tools.ToolsTest", "tools.SamplesTest", "durable.KillTest"),
                new Suite("hosts", TOOLS, 160)
                        .options("-D" + TestTransport.SOCKET_PROVIDERS + "=true")
                        .tests("hosts", "durable.FullDiskTest", "durable.KillTest")
                        .except("hosts.DeviceResetTest", "hosts.InteropTest", "hosts.OneCardTest", "hosts.PortTest"),
                new Suite("dist", TOOLS, 200).tests("packaging.DistTest"),
                new Suite("consumer", TOOLS, 50).tests("packaging.ConsumerTest"),
                boot("boot4", TOOLS, "it/spring/boot4", Build.NEWEST_BOOT));
    }

    private static Suite sanitized(String name, Part part, int seconds) {
        return Sanitized.of(new Suite(name, part, seconds))
                .tests(CORE)
                .tests("fuzz", "faults.ClosingTest", "faults.MemoryTest");
    }

    private static Suite strict(String name, Part part, int seconds) {
        return new Suite(name, part, seconds)
                .onProvider("strict")
                .with(launch -> launch.environment(
                        "LD_PRELOAD=" + Prerequisites.compiled(launch.folder, "strict_provider", "-shared", "-fPIC")));
    }

    private static Suite netty(String name, Part part, int seconds, String... classes) {
        return new Suite(name, part, seconds)
                .module(
                        "it/netty",
                        Stream.of(classes)
                                .map("io.reactorrdma.it.netty."::concat)
                                .toArray(String[]::new))
                .with(launch -> launch.runIn(launch.folder)) // The guest keeps only what is written there.
                .options("-Dio.netty.leakDetection.level=paranoid");
    }

    private static Suite efa(String name, Part part, int seconds) {
        return efa(new Suite(name, part, seconds));
    }

    private static Suite efa(Suite suite) {
        return suite.onProvider("efa")
                .with(launch -> Efa.environment(launch.folder).forEach(launch::environment));
    }

    private static Suite underBlockHound(String name, Part part, int seconds) {
        return new Suite(name, part, seconds)
                .tests("blocking")
                .options("-XX:+AllowRedefinitionToAddDeleteMethods", SELF_ATTACH)
                .with(launch -> launch.option("-D" + BlockHoundSetup.FINDINGS + "=" + launch.finding()));
    }

    private static Suite rsocket(String name, Part part, int seconds) {
        return new Suite(name, part, seconds)
                .tests("rsocket")
                .with(launch -> launch.firstOnClassPath(jarsIn("rsocket")));
    }

    private static Suite multiprocess(String name, int seconds) {
        return new Suite(name, HOST, seconds)
                .tests("contract", "multiprocess")
                .options(SELF_ATTACH, "-D" + ServerProcess.MULTIPROCESS + "=true");
    }

    private static Suite boot(String name, Part part, String module, String version) {
        return new Suite(name, part, 15).module(module).options("-Dit.boot=" + version);
    }

    /** Ahead, since that takes long in the guest. */
    private static void makeCertificates(Launch launch) {
        Stream.of("server", "client").forEach(Prerequisites.CERTIFICATES::keyStore);
    }

    private static void compileShim(Launch launch) {
        launch.option("-D" + Cards.SHIM + "=" + Cards.compile(launch.folder));
    }

    private static void onlyHeavy(Launch launch) {
        launch.junit("--include-tag=heavy");
    }

    private static String jarsIn(String folder) {
        return Prerequisites.ROOT.resolve("it/target").resolve(folder) + "/*";
    }

    private static void attachNvdimm(Launch launch) throws IOException {
        Path image = launch.folder.resolve("nvdimm.img");
        try (RandomAccessFile file = new RandomAccessFile(image.toFile(), "rw")) {
            file.setLength(256 << 20);
        }
        launch.machine("GUEST_PMEM", image.toString());
    }
}
