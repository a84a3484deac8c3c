package io.reactorrdma.spring;

import io.reactorrdma.RdmaClient;

/**
 * A bean that changes the auto-configured {@link RdmaClient}, on top of the properties. Several apply in their order.
 */
@FunctionalInterface
public interface RdmaClientCustomizer {
    /** Returns the client to use, which is a new one for each setting that is changed. */
    RdmaClient customize(RdmaClient client);
}
