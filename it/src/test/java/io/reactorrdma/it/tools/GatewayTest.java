package io.reactorrdma.it.tools;

import static io.reactorrdma.it.support.Checks.await;
import static io.reactorrdma.it.support.Checks.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.ObjectMapper;
import io.reactorrdma.it.support.Checks;
import io.reactorrdma.it.support.Child;
import io.reactorrdma.it.support.Prerequisites;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.HttpURLConnection;
import java.net.Proxy;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.EnumSet;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The gateway sample, by the commands that it prints. */
class GatewayTest {
    private static final ObjectMapper JSON = new ObjectMapper();
    private static final int CLIENTS = 4;

    /** What has been done to the store, and the statuses that are right meanwhile. */
    private enum Phase {
        UP(200),
        DYING(200, 503),
        DEAD(503),
        RETURNING_EMPTY(200, 404, 503),
        BACK(200);

        final List<Integer> statuses;

        Phase(Integer... statuses) {
            this.statuses = List.of(statuses);
        }
    }

    private volatile Phase phase = Phase.UP;
    private final AtomicInteger served = new AtomicInteger();
    private final AtomicInteger unavailable = new AtomicInteger();
    private final AtomicBoolean over = new AtomicBoolean();
    private String url;

    private record Answer(int status, String body) {}

    private static Child start(String... arguments) throws IOException {
        Path target = Prerequisites.ROOT.resolve("samples/gateway/target");
        String classPath = target.resolve("classes") + ":" + Files.readString(target.resolve("classpath"));
        List<String> command = Child.javaOn(
                classPath,
                "-Dstore.timeout=1h",
                "-Drdma.heartbeat-timeout=1h",
                "io.reactorrdma.samples.gateway.GatewayCommand");
        command.addAll(List.of(arguments));
        return new Child(new ProcessBuilder(command));
    }

    private static String shell(String command) {
        Child.Outcome outcome = new Child(new ProcessBuilder("bash", "-c", command + " 2>/dev/null")).outcome();
        assertThat(outcome.status()).as(command).isZero();
        return outcome.text();
    }

    @Test
    void servesOutlivesItsStoreAndFeedsTheDashboard() throws IOException {
        assertThat(ToolsTest.run("sample").text()).contains("gateway");
        ExecutorService threads = Executors.newFixedThreadPool(CLIENTS);
        try (Child gateway = start()) {
            List<String> printed = Stream.generate(gateway::nextLine)
                    .takeWhile(line -> !line.startsWith("Ctrl-C"))
                    .filter(line -> line.startsWith("  "))
                    .toList();
            assertThat(printed).hasSize(6);
            url = printed.get(1).replaceAll(".* (http://.*/)apples", "$1");
            String entry = "{\"key\":\"apples\",\"version\":1,\"value\":{\"stock\":3}}";
            assertThat(shell(printed.get(0))).isEqualTo(entry);
            assertThat(shell(printed.get(1))).isEqualTo(entry);
            assertThat(JSON.readTree(shell(printed.get(2)))
                            .at("/components/rdma/status")
                            .asText())
                    .isEqualTo("UP");
            Dashboard.assertIsServedBy(shell(printed.get(3)));
            checkEdges();
            fillBothKeys();

            CompletableFuture<?> load = CompletableFuture.allOf(IntStream.range(0, CLIENTS)
                    .mapToObj(client -> CompletableFuture.runAsync(() -> load(client), threads))
                    .toArray(CompletableFuture[]::new));
            awaitMore(served, 600);
            phase = Phase.DYING;
            shell(printed.get(4));
            eventually(
                    "the gateway knows",
                    () -> over.get() || ask("apples", null).body().contains("not connected"));
            phase = Phase.DEAD;
            awaitMore(unavailable, 50);
            assertThat(ask("apples", null).status()).isEqualTo(503);
            assertThat(ask("apples", "1").status()).isEqualTo(503);
            assertThat(JSON.readTree(shell(printed.get(2))).get("status").asText())
                    .isEqualTo("DOWN");
            phase = Phase.RETURNING_EMPTY;
            try (Child store =
                    start(printed.get(5).replace("'", "").split(" gateway ")[1].split(" "))) {
                assertThat(store.nextLine()).startsWith("The store listens");
                eventually("the gateway is back", () -> ask("apples", null).status() != 503);
                fillBothKeys();
                phase = Phase.BACK;
                awaitMore(served, 600);
                over.set(true);
                await(load);
                assertThat(ask("apples", null).status()).isEqualTo(404);
            }
        } finally {
            over.set(true);
            threads.shutdown();
        }
    }

    private void fillBothKeys() {
        for (String key : List.of("k0", "k1")) {
            assertThat(ask(key, "\"" + key + "-0-0;\"").status()).isEqualTo(200);
        }
    }

    private void checkEdges() {
        assertThat(ask("pears", null).status()).isEqualTo(404);
        assertThat(ask("pears", "{").status()).isEqualTo(400);
        assertThat(ask("pears", "\"" + "x".repeat(1024) + "\"").status()).isEqualTo(413);
        List<String> colliding = List.of("Aa", "BB");
        colliding.forEach(key -> ask(key, "\"" + key + "!\""));
        colliding.forEach(key -> assertThat(ask(key, null).body()).contains(key + "!"));
    }

    /** Gives up when the load has, so that its failure is the one that is reported. */
    private void awaitMore(AtomicInteger count, int more) {
        int goal = count.get() + more;
        eventually("there are more such answers", () -> over.get() || count.get() >= goal);
    }

    /** Clients share two keys. A value is its key and one word many times, so a torn or a stray one shows. */
    private void load(int client) {
        try {
            for (int round = 0; !over.get(); round++) {
                String key = "k" + (round / 2 + client) % 2;
                String word = key + "-" + client + "-" + round + ";";
                String value = round % 2 == 0 ? word.repeat(1 + round % 60) : null;
                Phase began = phase;
                Answer answer = ask(key, value == null ? null : "\"" + value + "\"");
                assertThat(EnumSet.range(began, phase))
                        .as("the phases of a request that got %s", answer)
                        .anyMatch(one -> one.statuses.contains(answer.status()));
                if (answer.status() == 200) {
                    String expected = value == null ? "(" + key + "-\\d+-\\d+;)\\1*" : value;
                    assertThat(answer.body())
                            .matches("\\{\"key\":\"" + key + "\",\"version\":\\d+,\"value\":\"" + expected + "\"}");
                    served.incrementAndGet();
                } else if (answer.status() == 503) {
                    unavailable.incrementAndGet();
                }
            }
        } finally {
            over.set(true);
        }
    }

    /** Puts the value, or gets if there is none. */
    private Answer ask(String key, String value) {
        try {
            HttpURLConnection http =
                    (HttpURLConnection) URI.create(url + key).toURL().openConnection(Proxy.NO_PROXY);
            http.setReadTimeout((int) Checks.TIMEOUT.toMillis());
            http.setRequestProperty("Connection", "close");
            http.setRequestProperty("Accept", "application/json");
            if (value != null) {
                http.setRequestMethod("PUT");
                http.setRequestProperty("Content-Type", "application/json");
                http.setDoOutput(true);
                http.getOutputStream().write(value.getBytes(UTF_8));
            }
            int status = http.getResponseCode();
            try (InputStream body = status == 200 ? http.getInputStream() : http.getErrorStream()) {
                return new Answer(status, new String(body.readAllBytes(), UTF_8));
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
