package io.reactorrdma.spring;

import io.reactorrdma.Rdma;
import io.reactorrdma.error.InvalidStateException;
import io.reactorrdma.netty.RdmaLoopResources;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.http.client.ReactorResourceFactory;

/**
 * Gives our loops to the factory that Boot's WebFlux server and clients share. A server's customizer would not do,
 * since Boot applies that factory last. The factory also shuts them down.
 */
final class LoopResourcesInstaller implements BeanPostProcessor {
    private final ObjectProvider<Rdma> rdma;

    private LoopResourcesInstaller(ObjectProvider<Rdma> rdma) {
        this.rdma = rdma;
    }

    /** By this type, its caller can be loaded without Spring's web classes. */
    static BeanPostProcessor of(ObjectProvider<Rdma> rdma) {
        return new LoopResourcesInstaller(rdma);
    }

    @Override
    public Object postProcessBeforeInitialization(Object bean, String name) {
        if (bean instanceof ReactorResourceFactory factory) {
            factory.setUseGlobalResources(false);
            factory.setLoopResourcesSupplier(() -> RdmaLoopResources.create(rdma.getObject()));
        }
        return bean;
    }

    @Override
    public Object postProcessAfterInitialization(Object bean, String name) {
        if (bean instanceof ReactorResourceFactory factory
                && !(factory.getLoopResources() instanceof RdmaLoopResources)) {
            throw new InvalidStateException("rdma.netty.enabled is set, and your bean \"" + name
                    + "\" has loops of its own." + " Leave out its setLoopResources, or the property.");
        }
        return bean;
    }
}
