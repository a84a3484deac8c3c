package io.reactorrdma.it.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.micrometer.core.instrument.MeterRegistry;
import io.reactorrdma.Rdma;
import io.reactorrdma.endpoint.Transport;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.springframework.boot.SpringBootConfiguration;
import org.springframework.boot.SpringBootVersion;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.http.client.ReactorResourceFactory;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.reactive.function.client.WebClient;
import reactor.netty.resources.LoopResources;

/** The one property that moves WebFlux onto the Netty transport. */
class WebFluxTest {
    private static final String PROPERTY = "rdma.netty.enabled=true";
    private static final boolean HAS_NETTY_4_2 = !SpringBootVersion.getVersion().startsWith("3.");

    @SpringBootConfiguration(proxyBeanMethods = false)
    @EnableAutoConfiguration
    @RestController
    static class Application {
        @Bean
        @ConditionalOnProperty("own-loops")
        ReactorResourceFactory factory() {
            ReactorResourceFactory factory = new ReactorResourceFactory();
            factory.setLoopResources(LoopResources.create("own"));
            return factory;
        }

        @GetMapping("/thread")
        String thread() {
            return Thread.currentThread().getName();
        }
    }

    private static ConfigurableApplicationContext start(String... properties) {
        return new SpringApplicationBuilder(Application.class)
                .web(WebApplicationType.REACTIVE)
                .properties(
                        "spring.main.banner-mode=off",
                        "logging.level.root=warn",
                        "server.address=127.0.0.1",
                        "server.port=0",
                        "spring.reactor.netty.shutdown-quiet-period=0s")
                .properties(properties)
                .run();
    }

    private static String servingThread(ConfigurableApplicationContext context) {
        return context.getBean(WebClient.Builder.class)
                .build()
                .get()
                .uri("http://127.0.0.1:" + context.getEnvironment().getProperty("local.server.port") + "/thread")
                .retrieve()
                .bodyToMono(String.class)
                .block(Duration.ofSeconds(90));
    }

    @Test
    void theServerAndTheWebClientMeetOnShmOrTheStartSaysWhatIsMissing() {
        if (!HAS_NETTY_4_2) {
            assertThatThrownBy(() -> start(PROPERTY)).hasStackTraceContaining("Use Spring Boot 4");
            return;
        }
        try (ConfigurableApplicationContext context = start(PROPERTY)) {
            assertThat(servingThread(context)).startsWith("rdma-poller-");
            assertThat(context.getBean(Rdma.class).status().connections()).containsEntry(Transport.SHM, 2L);
            assertThat(context.getBean(MeterRegistry.class)
                            .get("rdma.poller.lag")
                            .meters())
                    .hasSizeGreaterThanOrEqualTo(4);
        }
    }

    @Test
    void aFactoryWithLoopsOfItsOwnFailsTheStart() {
        assertThatThrownBy(() -> start(PROPERTY, "own-loops=true"))
                .hasStackTraceContaining(HAS_NETTY_4_2 ? "has loops of its own" : "Use Spring Boot 4");
    }

    @Test
    void withoutThePropertyNothingMoves() {
        try (ConfigurableApplicationContext context = start()) {
            assertThat(servingThread(context)).doesNotContain("poller");
            assertThat(context.getBean(MeterRegistry.class)
                            .get("rdma.poller.lag")
                            .meters())
                    .hasSize(1);
        }
    }
}
