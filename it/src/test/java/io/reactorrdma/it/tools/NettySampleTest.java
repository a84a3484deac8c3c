package io.reactorrdma.it.tools;

import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.it.support.Child;
import io.reactorrdma.it.support.Prerequisites;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The netty sample, by the commands that it prints. */
class NettySampleTest {
    private static Child start() throws IOException {
        Path target = Prerequisites.ROOT.resolve("samples/netty/target");
        String classPath = target.resolve("classes") + ":" + Files.readString(target.resolve("classpath"));
        return new Child(new ProcessBuilder(Child.javaOn(classPath, "io.reactorrdma.samples.netty.NettyCommand")));
    }

    private static List<String> follow(String printed) {
        Child.Outcome outcome = new Child(new ProcessBuilder("bash", "-c", printed + " 2>/dev/null")
                        .directory(Prerequisites.ROOT.toFile()))
                .outcome();
        assertThat(outcome.status()).as(printed).isZero();
        return outcome.lines();
    }

    @Test
    void ourClientsGetShmAndOrdinaryOnesAndCurlAreServedToo() throws IOException {
        try (Child servers = start()) {
            List<String> printed = Stream.generate(servers::nextLine)
                    .takeWhile(line -> !line.startsWith("Ctrl-C"))
                    .filter(line -> line.startsWith("  "))
                    .toList();

            assertThat(follow(printed.get(0)))
                    .containsExactly("Hello, gRPC", "Hello, HTTP", "Connections on shared memory: 2");
            assertThat(servers.nextLine()).endsWith("over shm");
            assertThat(follow(printed.get(1))).containsExactly("Hello, gRPC", "Hello, HTTP");
            assertThat(servers.nextLine()).endsWith("over tcp");
            assertThat(follow(printed.get(2))).containsExactly("Hello, curl");
            assertThat(servers.nextLine()).endsWith("over tcp");
        }
    }
}
