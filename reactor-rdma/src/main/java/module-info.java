/** RDMA for reactive services. Start at {@link io.reactorrdma.Rdma}. */
module io.reactorrdma {
    requires transitive micrometer.core;
    requires transitive org.jspecify;
    requires transitive org.reactivestreams;
    requires transitive reactor.core;

    exports io.reactorrdma;
    exports io.reactorrdma.connection;
    exports io.reactorrdma.endpoint;
    exports io.reactorrdma.error;
    exports io.reactorrdma.info;
    exports io.reactorrdma.memory;
}
