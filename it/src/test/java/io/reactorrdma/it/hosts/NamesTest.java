package io.reactorrdma.it.hosts;

import static io.reactorrdma.it.support.Checks.await;
import static io.reactorrdma.it.support.Checks.failure;
import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.Listener;
import io.reactorrdma.Rdma;
import io.reactorrdma.RdmaClient;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.error.ConnectFailedException;
import io.reactorrdma.it.support.Child;
import io.reactorrdma.it.support.Prerequisites;
import io.reactorrdma.it.support.RecordingSubscriber;
import io.reactorrdma.testing.Unhurried;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Names with several addresses, and a name server that does not answer. The JDK reads its hosts from a file here. */
class NamesTest {
    private static String run(Class<?> main, Path hosts) {
        Child.Outcome outcome = new Child(new ProcessBuilder(
                        Child.java("-Djdk.net.hosts.file=" + hosts, main.getName(), hosts.toString())))
                .outcome();
        assertThat(outcome.status()).as(outcome.text()).isZero();
        return outcome.text();
    }

    /** Its servers are at the second address of a name. */
    static final class Second {
        public static void main(String[] arguments) {
            for (String scheme : List.of("rdma", "tcp")) {
                int port = Unhurried.server(Rdma.shared())
                        .bindNow(scheme + "://127.0.0.1:0")
                        .address()
                        .port();
                System.out.println(await(Unhurried.client(Rdma.shared()).connect(scheme + "://pair.test:" + port))
                        .transport());
            }
        }
    }

    @Test
    void everyAddressOfANameIsTried(@TempDir Path folder) throws IOException {
        Path hosts = Files.writeString(folder.resolve("hosts"), "127.0.0.9 pair.test\n127.0.0.1 pair.test\n");
        assertThat(run(Second.class, hosts)).isEqualTo("shm\ntcp");
    }

    /** Its hosts file is a pipe that nobody writes to, so no look-up ever ends. */
    static final class Unanswered {
        public static void main(String[] arguments) {
            RdmaClient client = Unhurried.client(Rdma.shared());
            List<RecordingSubscriber<Connection>> waiting = IntStream.range(0, 40)
                    .mapToObj(i -> RecordingSubscriber.of(client.connect("rdma://name" + i + ".test:1")))
                    .toList();
            Listener listener = await(Unhurried.server(Rdma.shared()).bind("rdma://127.0.0.1:0"));
            await(client.connect(listener.address()));
            System.out.println(waiting.stream().filter(one -> !one.hasEnded()).count());
        }
    }

    @Test
    void aLookUpThatHangsHoldsUpNothingElse(@TempDir Path folder) {
        Path pipe = folder.resolve("hosts");
        Prerequisites.prepare("a pipe", "mkfifo", pipe.toString());
        assertThat(run(Unanswered.class, pipe)).isEqualTo("40");
    }

    /** It has one port to call from, which is the one that it calls; then it listens there. */
    static final class OnePort {
        public static void main(String[] arguments) {
            String address = arguments[0];
            System.out.println(failure(
                            ConnectFailedException.class,
                            Unhurried.client(Rdma.shared()).connect(address))
                    .getMessage());
            System.out.println(
                    await(Unhurried.server(Rdma.shared()).bind(address)).address());
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"tcp://127.0.0.1:40000", "fabric://127.0.0.1:40000?provider=tcp;ofi_rxm"})
    void aClientThatWouldConnectToItselfIsRefusedAndLeavesThePortFree(String address) {
        String narrow = "ip link set lo up && echo 40000 40001 >/proc/sys/net/ipv4/ip_local_port_range";
        Prerequisites.prepare("a network namespace", "unshare", "--map-root-user", "--net", "sh", "-c", narrow);
        List<String> command = new ArrayList<>(
                List.of("unshare", "--map-root-user", "--net", "sh", "-c", narrow + " && exec \"$@\"", "sh"));
        command.addAll(Child.java(OnePort.class.getName(), address));

        assertThat(new Child(new ProcessBuilder(command)).outcome().text())
                .contains("Check that a server listens")
                .endsWith("\n" + address);
    }
}
