package io.reactorrdma.it.hosts;

import static io.reactorrdma.it.support.Checks.await;
import static io.reactorrdma.it.support.Checks.eventually;
import static io.reactorrdma.it.support.Checks.failure;
import static io.reactorrdma.it.support.Checks.pattern;
import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.Listener;
import io.reactorrdma.Rdma;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Message;
import io.reactorrdma.connection.RemoteRegion;
import io.reactorrdma.error.LimitException;
import io.reactorrdma.it.support.Checks;
import io.reactorrdma.it.support.Child;
import io.reactorrdma.it.support.ConnectionFixture;
import io.reactorrdma.it.support.Prerequisites;
import io.reactorrdma.it.support.Setup;
import io.reactorrdma.memory.Access;
import io.reactorrdma.memory.Region;
import io.reactorrdma.testing.Unhurried;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiFunction;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import reactor.core.publisher.Mono;

/** The limits of the process and of its container, as shm and regions meet them. */
class SharedMemoryLimitsTest {
    private static final String NAME = "shm://limits-" + ProcessHandle.current().pid();

    private static Child.Outcome run(List<String> prefix, Class<?> main, String... arguments) {
        List<String> command = new ArrayList<>(prefix);
        command.addAll(Child.java(main.getName()));
        command.addAll(List.of(arguments));
        return new Child(new ProcessBuilder(command)).outcome();
    }

    @Test
    void aRegionIsMappedOnceHoweverManyConnectionsItIsGrantedTo() throws IOException {
        try (ConnectionFixture fixture = new ConnectionFixture(Setup.ONE_POLLER, true)) {
            Region region = fixture.region(fixture.serverSide, pattern(1, 4096));
            List<ConnectionFixture.Pair> pairs =
                    Stream.generate(fixture::pair).limit(5).toList();
            List<RemoteRegion> remotes = pairs.stream()
                    .map(pair -> fixture.share(pair, region, Access.READ).remote())
                    .toList();
            remotes.forEach(remote -> await(remote.read(0, 8)));

            assertThat(Files.readAllLines(Path.of("/proc/self/maps")))
                    .filteredOn(line -> line.contains("reactor-rdma-region"))
                    .hasSize(2);
            pairs.subList(0, 4).forEach(pair -> await(pair.client().close()));
            Checks.assertSame(await(remotes.get(4).read(0, 4096)).array(), pattern(1, 4096));
        }
    }

    @Test
    void closedConnectionsLeaveNoMappingsBehindAndAViewThatWasKeptStaysHarmless() {
        try (ConnectionFixture fixture = new ConnectionFixture(Setup.ONE_POLLER)) {
            Listener listener = fixture.listen(fixture.server().handle(c -> c.send(c.receive())));
            List<ByteBuffer> kept = new ArrayList<>();
            Set<String> addresses = new HashSet<>();
            for (int i = 0; i < 50; i++) {
                Connection connection = fixture.connect(listener);
                ringMappings().forEach(line -> addresses.add(line.split("-")[0]));
                CompletableFuture<ByteBuffer> view = connection
                        .receive(slice ->
                                slice.viewAsByteBuffer(ByteOrder.BIG_ENDIAN).duplicate())
                        .next()
                        .toFuture();
                // A shorter one is lent from a copy.
                await(connection.send(Message.of("hello".repeat(200))));
                kept.add(await(view));
                await(connection.close());
                eventually("both ends have let go", () -> ringMappings().isEmpty());
            }
            assertThat(addresses).as("the addresses that were used").hasSizeBetween(1, 2);
            assertThat(kept).filteredOn(ByteBuffer::isDirect).isNotEmpty().allMatch(view -> view.get(0) == 0);
        }
    }

    private static List<String> ringMappings() {
        try (Stream<String> lines = Files.lines(Path.of("/proc/self/maps"))) {
            return lines.filter(line -> line.contains("reactor-rdma-ring")).toList();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Uses up its descriptors, and then reads a region and sends what asks for a write ring. */
    static final class OutOfDescriptors {
        public static void main(String[] arguments) {
            Rdma rdma = Rdma.builder().build();
            Connection connection = await(Unhurried.client(rdma).connect(arguments[0]));
            Region data = rdma.allocate(500_000);
            List<Region> hoard = new ArrayList<>();
            failure(
                    LimitException.class,
                    Mono.fromRunnable(() -> hoard.add(rdma.allocate(1)))
                            .repeat()
                            .then());
            for (int i = 0; i < 20; i++) {
                await(connection
                        .send(Message.of(data))
                        .then(connection.receive().next()));
            }
            System.out.println(
                    await(connection.remoteRegion("late").flatMap(r -> r.fetchAndAdd(0, 1))) + " " + !hoard.isEmpty());
        }
    }

    @Test
    void aProcessAtItsDescriptorLimitDoesWithoutMappings() {
        try (ConnectionFixture fixture = new ConnectionFixture(Setup.ONE_POLLER)) {
            Region late = fixture.region(fixture.serverSide, new byte[] {42, 0, 0, 0, 0, 0, 0, 0});
            Listener listener = fixture.listen(fixture.server()
                    .handle(c -> c.send(c.receive().take(20))
                            .then(c.expose("late", late, Access.ATOMIC))
                            .then(c.onDispose())));

            assertThat(run(
                                    List.of("prlimit", "--nofile=400"),
                                    OutOfDescriptors.class,
                                    listener.address().toString())
                            .text())
                    .endsWith("42 true");
            assertThat(fixture.meter("rdma.memory.allocated")).isPositive();
        }
    }

    /** Asks for a region of a GiB. */
    static final class Greedy {
        public static void main(String[] arguments) {
            System.out.println(failure(LimitException.class, Rdma.shared().allocateAsync(1 << 30))
                    .getMessage());
        }
    }

    @Test
    void theMemoryLimitIsThatOfOurOwnCgroupOfEitherVersion() throws IOException {
        Prerequisites.machineWith(
                "a mounted cgroup hierarchy",
                Files.readString(Path.of("/proc/self/mountinfo")).contains("/sys/fs/cgroup"));
        String limit = "while IFS=: read -r _ kind path; do case $kind in memory) d=memory"
                + " f=memory.limit_in_bytes;; '') d=. f=memory.max;; *) continue;; esac;"
                + " for p in $path /; do mkdir -p /sys/fs/cgroup/$d/$p; echo 500000000"
                + " >/sys/fs/cgroup/$d/$p/$f; done; done </proc/self/cgroup;"
                + " echo cpuset cpu io memory pids >/sys/fs/cgroup/cgroup.controllers; exec \"$@\"";
        List<String> prefix = new ArrayList<>(Prerequisites.withMount("size=1m", Path.of("/sys/fs/cgroup")));
        prefix.addAll(List.of("sh", "-c", limit, "sh"));

        assertThat(run(prefix, Greedy.class).text()).containsPattern("only [1-4]\\d{8} are available");
    }

    /** Listens, or connects, and says how that went. */
    static final class Nobody {
        public static void main(String[] arguments) throws IOException {
            if (arguments.length == 1) {
                System.out.println(
                        Unhurried.server(Rdma.shared()).bindNow(arguments[0]).address());
                System.in.read();
            } else {
                System.out.println(await(Unhurried.client(Rdma.shared())
                        .connect(arguments[0])
                        .map(c -> "connected")
                        .onErrorResume(e -> Mono.just(e.getMessage()))));
            }
        }
    }

    private static List<String> asNobodyInside(int user) {
        List<String> prefix = List.of(
                "setpriv",
                "--reuid=" + user,
                "--regid=" + user,
                "--clear-groups",
                "unshare",
                "--user",
                "--map-user=65534");
        Prerequisites.prepare("a user namespace of another user", "sh", "-c", String.join(" ", prefix) + " true");
        return prefix;
    }

    @Test
    void twoUsersThatAreEachNobodyInsideTheirContainersStayApart(@TempDir Path folder) throws IOException {
        Prerequisites.machineWith("the right to become other users", Prerequisites.IS_SUPERUSER);
        // They cannot read the build's folders.
        String copy = "chmod 755 \"$0\" && for f in $(echo \"$1\" | tr : ' '); do if [ -d $f ]; then cp -r $f/. \"$0\";"
                + " else cp $f \"$0\"; fi; done; chmod -R a+rX \"$0\"";
        Prerequisites.prepare(
                "a class path for all", "sh", "-c", copy, folder.toString(), System.getProperty("java.class.path"));
        List<String> java = Child.javaOn(folder + ":" + folder + "/*", "-Dit.root=/", Nobody.class.getName(), NAME);
        BiFunction<Integer, List<String>, Child> start =
                (user, rest) -> new Child(new ProcessBuilder(Stream.of(asNobodyInside(user), java, rest)
                                .flatMap(List::stream)
                                .toList())
                        .directory(folder.toFile()));

        try (Child server = start.apply(1001, List.of())) {
            assertThat(server.nextLine()).isEqualTo(NAME);
            assertThat(start.apply(1002, List.of("connect")).outcome().text()).contains("another user");
            assertThat(start.apply(1001, List.of("connect")).outcome().text()).isEqualTo("connected");
        }
    }
}
