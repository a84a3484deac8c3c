package io.reactorrdma.samples.gateway;

import io.reactorrdma.RdmaClient;
import io.reactorrdma.endpoint.Address;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.SpringBootConfiguration;
import org.springframework.boot.actuate.health.Health;
import org.springframework.boot.actuate.health.HealthIndicator;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Import;
import org.springframework.messaging.rsocket.RSocketRequester;

/** The gateway's application. */
@SpringBootConfiguration(proxyBeanMethods = false)
@EnableAutoConfiguration
@Import(ValuesController.class)
class Gateway {
    @Bean
    StoreClient storeClient(
            RdmaClient client, RSocketRequester.Builder requesters, @Value("${store.address}") String address) {
        return new StoreClient(client, requesters, Address.parse(address));
    }

    @Bean
    HealthIndicator storeHealthIndicator(StoreClient store) {
        return () -> (store.isConnected() ? Health.up() : Health.down()).build();
    }
}
