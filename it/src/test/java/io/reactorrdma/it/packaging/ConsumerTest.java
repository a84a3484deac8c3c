package io.reactorrdma.it.packaging;

import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.it.support.Build;
import io.reactorrdma.it.support.Child;
import io.reactorrdma.it.support.Hosts;
import io.reactorrdma.it.support.Prerequisites;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The README's example in {@code it/consumer}, a project that knows only the installed artifact. */
class ConsumerTest {
    private static final String VERSION = Build.VERSION;
    private static final String ON_CLASS_PATH = "-cp example.jar:dependency/* example.Example";
    private static final Path JAVA = Path.of(System.getProperty("java.home"));

    @TempDir
    static Path project;

    @BeforeAll
    @Timeout(900)
    static void installAndBuild() throws IOException {
        Path sources = Files.createDirectories(project.resolve("src/main/java/example"));
        Files.writeString(
                sources.resolve("Example.java"),
                "package example;\n" + Snippet.ofReadme().code());
        for (String file : List.of("pom.xml", "src/main/java/module-info.java")) {
            Files.copy(Prerequisites.ROOT.resolve("it/consumer").resolve(file), project.resolve(file));
        }
        install(Prerequisites.ROOT.resolve("pom.xml"), Prerequisites.ROOT.resolve("pom.xml"));
        install(Prerequisites.jar(""), Prerequisites.ROOT.resolve("reactor-rdma/pom.xml"));
        maven("package");
    }

    private static void install(Path file, Path pom) {
        maven("org.apache.maven.plugins:maven-install-plugin:3.1.4:install-file", "-Dfile=" + file, "-DpomFile=" + pom);
    }

    /** With a repository of its own, so that the developer's gets no snapshot. */
    private static void maven(String... arguments) {
        List<String> command = new ArrayList<>(List.of(
                "mvn",
                "--batch-mode",
                "--no-transfer-progress",
                "-Dmaven.repo.local=" + Prerequisites.ROOT.resolve("it/target/consumer-repository"),
                "-Drdma.version=" + VERSION,
                "-Dboot.version=" + Build.BOOT));
        command.addAll(List.of(arguments));
        Child.Outcome outcome =
                new Child(new ProcessBuilder(command).directory(project.toFile())).outcome(Duration.ofMinutes(5));
        assertThat(outcome.status()).as(outcome.text()).isZero();
    }

    private static Child.Outcome run(List<String> prefix, Path jdk, String arguments) {
        List<String> command = new ArrayList<>(prefix);
        command.add(jdk.resolve("bin/java").toString());
        command.addAll(List.of(arguments.split(" ")));
        return new Child(new ProcessBuilder(command)
                        .directory(project.resolve("target").toFile()))
                .outcome();
    }

    private static void assertWorked(Child.Outcome run) throws IOException {
        assertThat(run.status()).as(run.text()).isZero();
        assertThat(run.lines()).containsSubsequence(Snippet.ofReadme().promisedLines());
        assertThat(run.text()).doesNotContain("WARN");
    }

    private static void assertWorkedWithoutNatives(Child.Outcome run, String... words) throws IOException {
        assertThat(run.status()).as(run.text()).isZero();
        assertThat(run.lines().get(0)).contains("Going on without native code").contains(words);
        assertThat(run.lines().stream().skip(1)).isEqualTo(Snippet.ofReadme().promisedLines());
    }

    @Test
    void getsOnlyReactorAndMicrometerFromUs() throws IOException {
        try (Stream<Path> jars = Files.list(project.resolve("target/dependency"))) {
            assertThat(jars.map(jar -> jar.getFileName().toString().replace(".jar", "")))
                    .containsExactlyInAnyOrder(
                            "reactor-rdma",
                            "jspecify",
                            "reactor-core",
                            "reactive-streams",
                            "micrometer-core",
                            "micrometer-commons",
                            "micrometer-observation",
                            "HdrHistogram",
                            "LatencyUtils");
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {17, 25})
    @Timeout(600)
    void runsOnTheClassPathOnTheModulePathAndInABootJar(int version) throws IOException {
        Path jdk = Prerequisites.jdk(version);

        assertWorked(run(List.of(), jdk, "--enable-native-access=ALL-UNNAMED " + ON_CLASS_PATH));
        assertWorked(run(
                List.of(),
                jdk,
                "--enable-native-access=io.reactorrdma -p example.jar:dependency -m example/example.Example"));
        assertWorked(run(List.of(), jdk, "--enable-native-access=ALL-UNNAMED -jar example-boot.jar"));
    }

    @Test
    void runsWhereNoRdmaLibraryLoads(@TempDir Path folder) throws IOException {
        hideRdmaLibraries(folder);

        Child.Outcome run = run(
                List.of("env", "LD_LIBRARY_PATH=" + folder),
                JAVA,
                "--enable-native-access=ALL-UNNAMED " + ON_CLASS_PATH);

        assertWorked(run);
        assertThat(run.lines()).isEqualTo(Snippet.ofReadme().promisedLines());
    }

    @ParameterizedTest
    @CsvSource({"ro, Read-only file system", "noexec, is mounted noexec"})
    void aTemporaryFolderThatWillNotDoIsNamedWithARemedyThatWorks(String option, String cause, @TempDir Path folder)
            throws IOException {
        List<String> mounted = Prerequisites.withMount(option, Files.createDirectory(folder.resolve("tmp")));
        String there = "--enable-native-access=ALL-UNNAMED -Djava.io.tmpdir=" + folder.resolve("tmp") + " ";

        assertWorkedWithoutNatives(
                run(mounted, JAVA, there + ON_CLASS_PATH), folder.toString(), cause, "-Dreactorrdma.tmpdir");
        assertWorked(run(mounted, JAVA, there + "-Dreactorrdma.tmpdir=" + folder + " " + ON_CLASS_PATH));
    }

    @Test
    void aPlatformWithNoBundledLibraryIsNamed() throws IOException {
        assertWorkedWithoutNatives(
                run(List.of(), JAVA, "-Dos.arch=sparcv9 " + ON_CLASS_PATH), "linux-sparcv9", "mvn install");
    }

    @Test
    @Timeout(600)
    void aJvmThatDeniesNativeAccessIsToldHowToAllowIt() throws IOException {
        assertWorkedWithoutNatives(
                run(List.of(), Prerequisites.jdk(25), "--illegal-native-access=deny " + ON_CLASS_PATH),
                "--enable-native-access");
    }

    @ParameterizedTest
    @ValueSource(strings = {"amd64", "sparcv9"})
    void theExampleRunsBetweenTwoHostsThatHaveOnlyAJdkAndTheJars(String processor, @TempDir Path folder)
            throws IOException {
        String code = Snippet.ofReadme().code().replace("rdma://127.0.0.1:0", "rdma://0.0.0.0:7471");
        String serving = code.substring(0, code.indexOf("Connection c ="))
                + "System.out.println(\"ready\"); new java.util.Scanner(System.in).nextLine();"
                + " System.out.println(table.getByte(64)); }}";
        Path server = Files.writeString(folder.resolve("Server.java"), serving);
        Path client = Files.writeString(
                folder.resolve("Client.java"), code.replace("server.address()", "\"rdma://198.51.100.1:7471\""));
        hideRdmaLibraries(folder);
        List<String> java = List.of(
                "env",
                "LD_LIBRARY_PATH=" + folder,
                JAVA + "/bin/java",
                "--enable-native-access=ALL-UNNAMED",
                "-Dos.arch=" + processor,
                "-cp",
                project + "/target/dependency/*");

        try (Hosts hosts = new Hosts();
                Child first = start(hosts.first, java, server)) {
            assertThat(Stream.generate(first::nextLine).limit(2).anyMatch("ready"::equals))
                    .isTrue();
            assertThat(start(hosts.second, java, client).outcome().lines()).endsWith("[a, b]", "0 0");
            first.type("");
            assertThat(first.nextLine()).isEqualTo("42");
        }
    }

    private static Child start(Hosts.Host host, List<String> java, Path source) {
        return new Child(new ProcessBuilder(Stream.of(host.prefix(), java, List.of(source.toString()))
                .flatMap(List::stream)
                .toList()));
    }

    private static void hideRdmaLibraries(Path folder) throws IOException {
        for (String library : List.of("libibverbs.so.1", "librdmacm.so.1", "libfabric.so.1")) {
            Files.createFile(folder.resolve(library));
        }
    }
}
