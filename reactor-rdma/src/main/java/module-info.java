/** RDMA for reactive services. Start at {@link io.reactorrdma.Rdma}. */
module io.reactorrdma {
    requires jdk.management;
    requires transitive micrometer.core;
    requires transitive micrometer.observation;
    requires transitive org.jspecify;
    requires transitive org.reactivestreams;
    requires transitive reactor.core;
    requires static com.fasterxml.jackson.annotation;
    requires static io.netty.buffer;
    requires static io.netty.common;
    requires static io.netty.transport;
    requires static reactor.blockhound;
    requires static reactor.netty.core;
    requires static rsocket.core;
    requires static spring.beans;
    requires static spring.boot;
    requires static spring.boot.actuator;
    requires static spring.boot.autoconfigure;
    requires static spring.boot.health;
    requires static spring.context;
    requires static spring.core;
    requires static spring.messaging;
    requires static spring.web;

    exports io.reactorrdma;
    exports io.reactorrdma.connection;
    exports io.reactorrdma.endpoint;
    exports io.reactorrdma.error;
    exports io.reactorrdma.info;
    exports io.reactorrdma.memory;
    exports io.reactorrdma.netty;
    exports io.reactorrdma.rsocket;
    exports io.reactorrdma.spring;

    opens io.reactorrdma.spring;
}
