package io.reactorrdma.samples.gateway;

import io.reactorrdma.Rdma;
import io.reactorrdma.RdmaServer;
import io.reactorrdma.memory.Access;
import io.reactorrdma.memory.Region;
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

    /** Takes the place of the auto-configured server, to add a hook. */
    @Bean
    RdmaServer rdmaServer(Rdma rdma, Region table) {
        return RdmaServer.create(rdma)
                .doOnConnection(connection ->
                        connection.expose(TABLE, table, Access.READ).subscribe(null, error -> connection.dispose()));
    }
}
