package io.reactorrdma.spring;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.observation.ObservationRegistry;
import io.reactorrdma.Rdma;
import io.reactorrdma.RdmaClient;
import io.reactorrdma.RdmaServer;
import io.reactorrdma.Requester;
import io.reactorrdma.error.InvalidStateException;
import io.reactorrdma.error.UnsupportedException;
import io.reactorrdma.rsocket.RdmaServerTransport;
import io.rsocket.core.RSocketServer;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiFunction;
import java.util.stream.Stream;
import javax.net.ssl.SSLContext;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.boot.actuate.health.Health;
import org.springframework.boot.actuate.health.HealthIndicator;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.rsocket.server.RSocketServerCustomizer;
import org.springframework.boot.ssl.SslBundles;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Condition;
import org.springframework.context.annotation.ConditionContext;
import org.springframework.context.annotation.Conditional;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.env.Environment;
import org.springframework.core.type.AnnotatedTypeMetadata;
import org.springframework.messaging.rsocket.annotation.support.RSocketMessageHandler;
import org.springframework.util.ClassUtils;
import org.springframework.util.unit.DataSize;

/**
 * Makes an {@link Rdma}, a client and a server from the properties under {@code rdma}. Customizer beans change
 * the last two, and a bean of your own replaces each.
 */
@AutoConfiguration
@ConditionalOnProperty(name = "rdma.enabled", matchIfMissing = true)
@EnableConfigurationProperties(RdmaProperties.class)
@SuppressWarnings("exports") // whoever uses this requires Spring, and nobody else should have to
public final class RdmaAutoConfiguration {
    private final Set<Object> configured = ConcurrentHashMap.newKeySet();

    RdmaAutoConfiguration() {}

    @Bean(destroyMethod = "dispose")
    @ConditionalOnMissingBean
    Rdma rdma(
            RdmaProperties properties,
            ObjectProvider<MeterRegistry> meters,
            ObjectProvider<ObservationRegistry> observations) {
        Rdma.Builder builder = Rdma.builder()
                .name(properties.name())
                .spinTime(properties.spinTime())
                .latencyHistograms(properties.latencyHistograms())
                .observationRegistry(observations.getIfUnique(() -> ObservationRegistry.NOOP));
        builder = set(builder, properties.pollers(), Rdma.Builder::pollers);
        MeterRegistry registry = meters.getIfUnique();
        return (registry == null ? builder : builder.meterRegistry(registry)).build();
    }

    /** It takes the {@code Rdma} so that it is destroyed first. */
    @Bean
    @SuppressWarnings("UnusedVariable")
    ClientConnections rdmaClientConnections(Rdma rdma) {
        return new ClientConnections();
    }

    @Bean
    @ConditionalOnMissingBean
    RdmaClient rdmaClient(
            Rdma rdma,
            ClientConnections connections,
            RdmaProperties properties,
            ObjectProvider<SslBundles> bundles,
            ObjectProvider<RdmaClientCustomizer> customizers) {
        RdmaClient client = RdmaClient.create(rdma)
                .doOnConnection(connections::add)
                .receiveWindow(window(properties))
                .connectTimeout(properties.connectTimeout())
                .heartbeatTimeout(properties.heartbeatTimeout());
        String secret = properties.secret();
        client = secret == null ? client : client.secret(secret.getBytes(UTF_8));
        client = set(client, properties.trafficClass(), RdmaClient::trafficClass);
        client = set(client, properties.ackTimeout(), RdmaClient::ackTimeout);
        client = set(client, properties.sourceAddress(), RdmaClient::sourceAddress);
        client = set(client, sslContext(properties, bundles), RdmaClient::secure);
        client = set(client, properties.ssl().serverName(), RdmaClient::serverName);
        client = properties.ssl().trustFabric() ? client.trustFabric() : client;
        for (RdmaClientCustomizer customizer : customizers.orderedStream().toList()) {
            client = customizer.customize(client);
        }
        configured.add(client);
        return client;
    }

    @Bean
    @ConditionalOnMissingBean
    RdmaServer rdmaServer(
            Rdma rdma,
            RdmaProperties properties,
            ObjectProvider<SslBundles> bundles,
            ObjectProvider<RdmaServerCustomizer> customizers) {
        RdmaServer server = RdmaServer.create(rdma)
                .receiveWindow(window(properties))
                .connectTimeout(properties.connectTimeout())
                .heartbeatTimeout(properties.heartbeatTimeout());
        String secret = properties.secret();
        server = secret == null ? server : server.secret(secret.getBytes(UTF_8));
        server = set(server, properties.trafficClass(), RdmaServer::trafficClass);
        server = set(server, properties.ackTimeout(), RdmaServer::ackTimeout);
        server = set(server, sslContext(properties, bundles), RdmaServer::secure);
        server = properties.ssl().requireClientCertificate() ? server.requireClientCertificate() : server;
        server = properties.ssl().trustFabric() ? server.trustFabric() : server;
        for (RdmaServerCustomizer customizer : customizers.orderedStream().toList()) {
            server = customizer.customize(server);
        }
        configured.add(server);
        return server;
    }

    /** The connections close it, ahead of themselves. */
    @Bean(destroyMethod = "")
    @ConditionalOnMissingBean
    @Conditional(HasServers.class)
    Requester rdmaRequester(RdmaClient client, ClientConnections connections, RdmaProperties properties) {
        Requester requester =
                client.requester(properties.requester().addresses().toArray(String[]::new));
        connections.add(requester);
        return requester;
    }

    /** A list in YAML is not one property, so only binding finds it. */
    static final class HasServers implements Condition {
        @Override
        public boolean matches(ConditionContext context, AnnotatedTypeMetadata metadata) {
            return Binder.get(context.getEnvironment())
                    .bind("rdma.requester.addresses", String[].class)
                    .isBound();
        }
    }

    /** Runs before anything listens. */
    @Bean
    SmartInitializingSingleton rdmaSecurityCheck(RdmaProperties properties, ListableBeanFactory beans) {
        return () -> {
            if (properties.secret() != null) {
                requireConfigured(beans, "rdma.secret");
            }
            if (properties.ssl().bundle() != null) {
                requireConfigured(beans, "rdma.ssl.bundle");
            }
        };
    }

    private void requireConfigured(ListableBeanFactory beans, String property) {
        for (Class<?> type : List.of(RdmaServer.class, RdmaClient.class)) {
            beans.getBeansOfType(type).forEach((name, bean) -> {
                if (!configured.contains(bean)) {
                    throw new InvalidStateException(property + " is set, and does not apply to your own bean \"" + name
                            + "\". Replace that with a bean " + type.getSimpleName() + "Customizer; or remove "
                            + property + ", and" + " set up your beans from a property of your own.");
                }
            });
        }
    }

    private static @Nullable SSLContext sslContext(RdmaProperties properties, ObjectProvider<SslBundles> bundles) {
        String name = properties.ssl().bundle();
        return name == null ? null : bundles.getObject().getBundle(name).createSslContext();
    }

    private static <T, V> T set(T target, @Nullable V value, BiFunction<T, V, T> setting) {
        return value == null ? target : setting.apply(target, value);
    }

    private static int window(RdmaProperties properties) {
        return (int) Math.min(properties.receiveWindow().toBytes(), Integer.MAX_VALUE);
    }

    /** With no condition on classes: an address that cannot be served must fail the start. */
    @Configuration(proxyBeanMethods = false)
    @ConditionalOnProperty("rdma.rsocket.address")
    static class Serving {
        Serving() {
            if (!ClassUtils.isPresent("io.rsocket.transport.netty.server.TcpServerTransport", null)) {
                throw new UnsupportedException(
                        "rdma.rsocket.address needs Spring's RSocket support. Add spring-boot-starter-rsocket.");
            }
        }

        @Configuration(proxyBeanMethods = false)
        @ConditionalOnProperty("rdma.rsocket.address")
        @ConditionalOnClass(name = "io.rsocket.transport.netty.server.TcpServerTransport")
        static class Controllers {
            @Bean
            RdmaRSocketServer rdmaRSocketServer(
                    RdmaServer server,
                    RdmaProperties properties,
                    RSocketMessageHandler handler,
                    Environment environment,
                    ObjectProvider<RSocketServerCustomizer> customizers) {
                RSocketServer rsocket = RSocketServer.create(handler.responder());
                Binder.get(environment)
                        .bind("spring.rsocket.server.fragment-size", DataSize.class)
                        .ifBound(size -> rsocket.fragment(Math.toIntExact(size.toBytes())));
                customizers.orderedStream().forEach(customizer -> customizer.customize(rsocket));
                return new RdmaRSocketServer(
                        rsocket,
                        RdmaServerTransport.create(
                                server, requireNonNull(properties.rsocket().address())),
                        properties.rsocket().shutdownTimeout());
            }
        }
    }

    /** With no condition on classes: a property that cannot be heeded must fail the start. */
    @Configuration(proxyBeanMethods = false)
    @ConditionalOnProperty(name = "rdma.netty.enabled", havingValue = "true")
    static final class OnNetty {
        private OnNetty() {}

        @Bean
        static BeanPostProcessor rdmaLoopResourcesInstaller(ObjectProvider<Rdma> rdma) {
            if (!Stream.of(
                            "io.netty.channel.IoEventLoop",
                            "reactor.netty.resources.LoopResources",
                            "org.springframework.http.client.ReactorResourceFactory")
                    .allMatch(name -> ClassUtils.isPresent(name, null))) {
                throw new UnsupportedException("rdma.netty.enabled needs WebFlux on Netty 4.2. Use Spring Boot 4 with"
                        + " spring-boot-starter-webflux.");
            }
            return LoopResourcesInstaller.of(rdma);
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(name = "org.springframework.boot.actuate.health.HealthIndicator")
    @ConditionalOnProperty(name = "management.health.rdma.enabled", matchIfMissing = true)
    static class HealthOnBoot3 {
        @Bean
        @ConditionalOnMissingBean(name = "rdmaHealthIndicator")
        HealthIndicator rdmaHealthIndicator(Rdma rdma, RdmaProperties properties) {
            return () -> {
                Checkup checkup = Checkup.of(rdma, properties.maxPollerLag());
                return Health.status(checkup.status())
                        .withDetails(checkup.details())
                        .build();
            };
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(name = "org.springframework.boot.health.contributor.HealthIndicator")
    @ConditionalOnProperty(name = "management.health.rdma.enabled", matchIfMissing = true)
    static class HealthOnBoot4 {
        @Bean
        @ConditionalOnMissingBean(name = "rdmaHealthIndicator")
        org.springframework.boot.health.contributor.HealthIndicator rdmaHealthIndicator(
                Rdma rdma, RdmaProperties properties) {
            return () -> {
                Checkup checkup = Checkup.of(rdma, properties.maxPollerLag());
                return org.springframework.boot.health.contributor.Health.status(checkup.status())
                        .withDetails(checkup.details())
                        .build();
            };
        }
    }
}
