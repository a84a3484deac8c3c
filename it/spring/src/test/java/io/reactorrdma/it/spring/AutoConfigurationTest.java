package io.reactorrdma.it.spring;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.micrometer.core.instrument.MeterRegistry;
import io.reactorrdma.Listener;
import io.reactorrdma.Rdma;
import io.reactorrdma.RdmaClient;
import io.reactorrdma.RdmaServer;
import io.reactorrdma.Requester;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Message;
import io.reactorrdma.endpoint.Address;
import io.reactorrdma.rsocket.RdmaClientTransport;
import io.reactorrdma.spring.RdmaClientCustomizer;
import io.reactorrdma.spring.RdmaRSocketServer;
import io.reactorrdma.spring.RdmaServerCustomizer;
import io.rsocket.exceptions.RejectedException;
import java.io.IOException;
import java.lang.reflect.Method;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.boot.SpringBootConfiguration;
import org.springframework.boot.SpringBootVersion;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.boot.rsocket.server.RSocketServerCustomizer;
import org.springframework.context.ApplicationContextInitializer;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Import;
import org.springframework.context.support.GenericApplicationContext;
import org.springframework.core.io.Resource;
import org.springframework.core.io.support.PathMatchingResourcePatternResolver;
import org.springframework.messaging.handler.annotation.MessageMapping;
import org.springframework.messaging.rsocket.RSocketRequester;
import org.springframework.stereotype.Controller;
import org.springframework.util.ReflectionUtils;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** A real application, on whichever Boot the class path has. */
class AutoConfigurationTest {
    private static final Duration TIMEOUT = Duration.ofSeconds(90);
    private static final String SECRET = "rdma.secret=sixteen bytes or more";

    @SpringBootConfiguration(proxyBeanMethods = false)
    @EnableAutoConfiguration
    @Import(Greeter.class)
    static class Application {
        final AtomicBoolean customized = new AtomicBoolean();

        /** Spring Security guards RSocket with one of these. */
        @Bean
        RSocketServerCustomizer customizer() {
            return server -> customized.set(true);
        }
    }

    @Controller
    static class Greeter {
        final CompletableFuture<String> asked = new CompletableFuture<>();
        final CompletableFuture<String> answer = new CompletableFuture<>();

        @MessageMapping("greet")
        String greet(String name) {
            return "Hello, " + name;
        }

        final AtomicInteger notes = new AtomicInteger();

        @MessageMapping("twice")
        String twice(String text) {
            return text + text;
        }

        @MessageMapping("note")
        void note(String text) {
            notes.incrementAndGet();
        }

        @MessageMapping("slow")
        Mono<String> slow(String question) {
            asked.complete(question);
            return Mono.fromFuture(answer);
        }
    }

    private static ConfigurableApplicationContext start(String... properties) {
        return application(properties).run();
    }

    private static SpringApplicationBuilder application(String... properties) {
        return new SpringApplicationBuilder(Application.class)
                .web(WebApplicationType.NONE)
                .properties("spring.main.banner-mode=off", "logging.level.root=warn")
                .properties(properties);
    }

    private static String serving() {
        return "rdma.rsocket.address=shm://" + UUID.randomUUID();
    }

    private static RSocketRequester requester(ConfigurableApplicationContext context, RdmaClient client) {
        return context.getBean(RSocketRequester.Builder.class)
                .transport(RdmaClientTransport.create(
                        client, context.getBean(RdmaRSocketServer.class).address()));
    }

    private static Mono<String> ask(RSocketRequester requester, String route) {
        return requester.route(route).data("Ada").retrieveMono(String.class);
    }

    /** By reflection, because the two versions have the same methods in different packages. */
    private static String health(ConfigurableApplicationContext context) {
        Object indicator = context.getBean("rdmaHealthIndicator");
        Method health = ReflectionUtils.findMethod(indicator.getClass().getInterfaces()[0], "health");
        return ReflectionUtils.invokeMethod(health, indicator).toString();
    }

    private static void until(Callable<Boolean> condition) {
        Mono.fromCallable(condition)
                .filter(met -> met)
                .repeatWhenEmpty(tries -> tries.delayElements(Duration.ofMillis(10)))
                .block(TIMEOUT);
    }

    @Test
    void servesControllersWithMetersAndHealth() {
        assertThat(SpringBootVersion.getVersion()).isEqualTo(System.getProperty("it.boot"));
        try (ConfigurableApplicationContext context =
                start(serving(), "rdma.name=shop", "rdma.pollers=2", SECRET, "rdma.max-poller-lag=1s")) {
            RdmaClient client = context.getBean(RdmaClient.class);
            assertThat(ask(requester(context, client), "greet").block(TIMEOUT)).isEqualTo("Hello, Ada");
            assertThat(context.getBean(Application.class).customized).isTrue();

            MeterRegistry meters = context.getBean(MeterRegistry.class);
            assertThat(meters.get("rdma.poller.lag").tag("name", "shop").meters())
                    .hasSize(2);
            assertThat(meters.get("rdma.connect")
                            .tag("transport", "shm")
                            .timer()
                            .count())
                    .isOne();
            until(() -> health(context).matches("UP .*shm=2.*"));

            Address address = context.getBean(RdmaRSocketServer.class).address();
            assertThatThrownBy(
                            () -> RdmaClient.create(context.getBean(Rdma.class)).connectNow(address))
                    .hasMessageContaining("secret");

            CompletableFuture<Boolean> resume = new CompletableFuture<>();
            client.connectNow(address).scheduler().schedule(resume::join);
            try {
                until(() -> health(context).matches("DOWN .*blocked.*"));
            } finally {
                resume.complete(true);
            }
            until(() -> health(context).startsWith("UP"));
        }
    }

    @Test
    void addressesGiveARequesterWhichAShutdownLetsFinish() {
        Rdma outside = Rdma.builder().build();
        try {
            Listener server = RdmaServer.create(outside)
                    .handle(c -> c.respond(request -> Mono.just(request).delayElement(Duration.ofMillis(50))))
                    .bindNow("shm://" + UUID.randomUUID());
            for (String property : List.of("rdma.requester.addresses=shm://nobody, ", "rdma.requester.addresses[0]=")) {
                CompletableFuture<Message> reply;
                try (ConfigurableApplicationContext context = start(property + server.address())) {
                    reply = context.getBean(Requester.class)
                            .request(Message.of("a"))
                            .toFuture();
                }
                assertThat(Mono.fromFuture(reply).block(TIMEOUT).asString()).isEqualTo("a");
            }
            try (ConfigurableApplicationContext context = start()) {
                assertThat(context.getBeansOfType(Requester.class)).isEmpty();
            }
        } finally {
            outside.dispose();
        }
    }

    @Test
    void aShutdownAnswersWhatIsUnderWayRejectsWhatIsNewAndEndsTheRdma() {
        Rdma outside = Rdma.builder().build();
        try (ConfigurableApplicationContext context = start(serving(), "rdma.rsocket.shutdown-timeout=25s")) {
            Rdma rdma = context.getBean(Rdma.class);
            Greeter greeter = context.getBean(Greeter.class);
            RSocketRequester requester = requester(context, RdmaClient.create(outside));
            CompletableFuture<String> slow = ask(requester, "slow").toFuture();
            Mono.fromFuture(greeter.asked).block(TIMEOUT);

            CompletableFuture<Void> closed = CompletableFuture.runAsync(context::close);
            assertThatThrownBy(() -> ask(requester, "greet").repeat().blockLast(TIMEOUT))
                    .isInstanceOf(RejectedException.class);
            greeter.answer.complete("late");

            assertThat(Mono.fromFuture(slow).block(TIMEOUT)).isEqualTo("late");
            Mono.fromFuture(closed).block(TIMEOUT);
            assertThat(rdma.isDisposed()).isTrue();
        } finally {
            outside.dispose();
        }
    }

    @Test
    void listensOnlyWhenAskedAndCanBeSwitchedOff() {
        try (ConfigurableApplicationContext context = start()) {
            assertThat(context.getBeansOfType(Rdma.class)).hasSize(1);
            assertThat(context.getBeansOfType(RdmaRSocketServer.class)).isEmpty();
        }
        try (ConfigurableApplicationContext context = start(serving(), "rdma.enabled=false")) {
            assertThat(context.getBeansOfType(Rdma.class)).isEmpty();
        }
    }

    @Test
    void describesItsPropertiesToIdes() throws IOException {
        StringBuilder metadata = new StringBuilder();
        for (Resource resource : new PathMatchingResourcePatternResolver()
                .getResources("classpath*:META-INF/spring-configuration-metadata.json")) {
            metadata.append(resource.getContentAsString(UTF_8));
        }
        assertThat(List.of("\"rdma.spin-time\"", "\"rdma.rsocket.address\"", "Number of poller threads."))
                .allMatch(words -> metadata.indexOf(words) >= 0);
    }

    @Test
    void aSecretThatABeanOfOnesOwnWouldIgnoreFailsTheStart() {
        ApplicationContextInitializer<GenericApplicationContext> own = context -> context.registerBean(
                "rdmaServer", RdmaServer.class, () -> RdmaServer.create(context.getBean(Rdma.class)));

        assertThatThrownBy(() ->
                        application(serving(), SECRET).initializers(own).run().close())
                .hasMessageContainingAll("rdma.secret", "rdmaServer", "RdmaServerCustomizer");
        try (ConfigurableApplicationContext context =
                application(serving()).initializers(own).run()) {
            assertThat(ask(requester(context, context.getBean(RdmaClient.class)), "greet")
                            .block(TIMEOUT))
                    .isEqualTo("Hello, Ada");
        }
    }

    @Test
    void anSslBundleSecuresBothEndsAndABeanThatWouldIgnoreItFailsTheStart(@TempDir Path folder) throws IOException {
        Path keys = folder.resolve("keys.p12");
        Process keytool = new ProcessBuilder(
                        System.getProperty("java.home") + "/bin/keytool",
                        "-genkeypair",
                        "-keyalg",
                        "EC",
                        "-dname",
                        "CN=shop",
                        "-ext",
                        "san=dns:shop",
                        "-storepass",
                        "password",
                        "-keystore",
                        keys.toString())
                .start();
        assertThat(Mono.fromFuture(keytool.onExit()).block(TIMEOUT).exitValue()).isZero();
        String[] secured = {
            "rdma.rsocket.address=tcp://127.0.0.1:0",
            "rdma.ssl.bundle=own",
            "rdma.ssl.server-name=shop",
            "rdma.ssl.require-client-certificate=true",
            "spring.ssl.bundle.jks.own.keystore.location=file:" + keys,
            "spring.ssl.bundle.jks.own.keystore.password=password",
            "spring.ssl.bundle.jks.own.truststore.location=file:" + keys,
            "spring.ssl.bundle.jks.own.truststore.password=password"
        };

        try (ConfigurableApplicationContext context = start(secured)) {
            RdmaClient client = context.getBean(RdmaClient.class);
            Address address = context.getBean(RdmaRSocketServer.class).address();
            assertThat(ask(requester(context, client), "greet").block(TIMEOUT)).isEqualTo("Hello, Ada");
            assertThatThrownBy(
                            () -> RdmaClient.create(context.getBean(Rdma.class)).connectNow(address))
                    .hasMessageContaining("Only the server has TLS");
        }
        ApplicationContextInitializer<GenericApplicationContext> own = context -> context.registerBean(
                "rdmaClient", RdmaClient.class, () -> RdmaClient.create(context.getBean(Rdma.class)));
        assertThatThrownBy(() -> application(secured).initializers(own).run().close())
                .hasMessageContainingAll("rdma.ssl.bundle", "RdmaClientCustomizer");
    }

    /** Serves a request, and prints the answer and the health. */
    public static void main(String[] arguments) {
        try (ConfigurableApplicationContext context = start("rdma.rsocket.address=rdma://127.0.0.1:0")) {
            System.out.println(ask(requester(context, context.getBean(RdmaClient.class)), "greet")
                            .block(TIMEOUT) + " " + health(context));
        }
    }

    @Test
    void itStartsAndServesWhereTheNativeLibraryCannotLoad(@TempDir Path folder) throws IOException {
        Path output = folder.resolve("output");
        Process service = new ProcessBuilder(
                        System.getProperty("java.home") + "/bin/java",
                        "-XX:TieredStopAtLevel=1",
                        "-Dreactorrdma.tmpdir=" + folder.resolve("absent"),
                        "-cp",
                        System.getProperty("java.class.path"),
                        getClass().getName())
                .redirectErrorStream(true)
                .redirectOutput(output.toFile())
                .start();
        try {
            Mono.fromFuture(service.onExit()).block(TIMEOUT);
        } finally {
            service.destroyForcibly();
        }
        assertThat(output)
                .content()
                .containsOnlyOnce("Going on without native code")
                .contains("Hello, Ada UP", "tcp=2");
    }

    @Test
    void aServiceStaysUpUntilItIsStopped() throws InterruptedException {
        List<Thread> before = keepingTheJvmUp();
        List<Thread> added;
        try (ConfigurableApplicationContext context = start(serving())) {
            assertThat(context.isRunning()).isTrue();
            added = keepingTheJvmUp().stream()
                    .filter(thread -> !before.contains(thread))
                    .toList();
        }

        assertThat(added).hasSize(1);
        added.get(0).join(TIMEOUT.toMillis());
        assertThat(added.get(0).isAlive()).isFalse();
    }

    private static List<Thread> keepingTheJvmUp() {
        return Thread.getAllStackTraces().keySet().stream()
                .filter(thread -> !thread.isDaemon())
                .toList();
    }

    @Test
    void customizersApplyOnTopOfTheProperties() {
        ApplicationContextInitializer<GenericApplicationContext> customizers = context -> {
            context.registerBean(RdmaServerCustomizer.class, () -> server -> server.maxMessageSize(5000));
            context.registerBean(RdmaClientCustomizer.class, () -> client -> client.metadata("from", "here"));
        };
        try (ConfigurableApplicationContext context =
                application(serving(), SECRET).initializers(customizers).run()) {
            Address address = context.getBean(RdmaRSocketServer.class).address();
            Connection connection = context.getBean(RdmaClient.class).connectNow(address);

            assertThat(connection.maxMessageSize()).isEqualTo(5000);
            assertThat(connection.metadata()).containsEntry("from", "here");
            assertThatThrownBy(
                            () -> RdmaClient.create(context.getBean(Rdma.class)).connectNow(address))
                    .hasMessageContaining("secret");
            connection.dispose();
        }
    }

    @Test
    void aClientsShutdownSendsItsFireAndForgetFrames() {
        try (ConfigurableApplicationContext server = start(serving(), "rdma.receive-window=4KB")) {
            try (ConfigurableApplicationContext client = start()) {
                RSocketRequester requester = requester(server, client.getBean(RdmaClient.class));
                ask(requester, "greet").block(TIMEOUT);
                Flux.range(0, 300)
                        .concatMap(i ->
                                requester.route("note").data("x".repeat(50_000)).send())
                        .blockLast(TIMEOUT);
            }
            until(() -> server.getBean(Greeter.class).notes.get() == 300);
        }
    }

    @Test
    void bootsFragmentSizeApplies() {
        try (ConfigurableApplicationContext context = start(serving(), "spring.rsocket.server.fragment-size=100B")) {
            RSocketRequester requester =
                    requester(context, context.getBean(RdmaClient.class).maxMessageSize(400));
            String name = "x".repeat(350);
            assertThat(requester
                            .route("twice")
                            .data(name)
                            .retrieveMono(String.class)
                            .block(TIMEOUT))
                    .isEqualTo(name + name);
        }
    }
}
