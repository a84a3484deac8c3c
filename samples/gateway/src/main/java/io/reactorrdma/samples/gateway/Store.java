package io.reactorrdma.samples.gateway;

import io.reactorrdma.Rdma;
import io.reactorrdma.RdmaServer;
import io.reactorrdma.memory.Access;
import io.reactorrdma.memory.Region;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.boot.SpringBootConfiguration;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Import;

/** The store's application: a table that each client may read, and a controller that writes it. */
@SpringBootConfiguration(proxyBeanMethods = false)
@EnableAutoConfiguration
@Import(StoreController.class)
class Store {
    static final String TABLE = "table";

    @Bean
    Region table(Rdma rdma) {
        return rdma.allocate((long) Slot.COUNT * Slot.SIZE);
    }

    /** Adds a hook to the auto-configured server, which keeps its properties. */
    @Bean
    static BeanPostProcessor exposeTable(ObjectProvider<Region> table) {
        return new BeanPostProcessor() {
            @Override
            public Object postProcessAfterInitialization(Object bean, String name) {
                return bean instanceof RdmaServer server ? exposing(server, table.getObject()) : bean;
            }
        };
    }

    private static RdmaServer exposing(RdmaServer server, Region table) {
        return server.doOnConnection(connection ->
                connection.expose(TABLE, table, Access.READ).subscribe(null, error -> connection.dispose()));
    }
}
