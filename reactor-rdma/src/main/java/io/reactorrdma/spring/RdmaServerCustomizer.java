package io.reactorrdma.spring;

import io.reactorrdma.RdmaServer;

/**
 * A bean that changes the auto-configured {@link RdmaServer}, on top of the properties. Several apply in their order.
 */
@FunctionalInterface
public interface RdmaServerCustomizer {
    /** Returns the server to use, which is a new one for each setting that is changed. */
    RdmaServer customize(RdmaServer server);
}
