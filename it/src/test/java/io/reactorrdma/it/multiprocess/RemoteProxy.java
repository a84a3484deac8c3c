package io.reactorrdma.it.multiprocess;

import io.micrometer.core.instrument.MeterRegistry;
import io.reactorrdma.Listener;
import io.reactorrdma.Rdma;
import io.reactorrdma.RdmaServer;
import io.reactorrdma.connection.CloseReason;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Envelope;
import io.reactorrdma.connection.Grant;
import io.reactorrdma.connection.RemoteRegion;
import io.reactorrdma.endpoint.Capabilities;
import io.reactorrdma.endpoint.Completion;
import io.reactorrdma.endpoint.Endpoint;
import io.reactorrdma.endpoint.Window;
import io.reactorrdma.internal.memory.durable.PersistenceBackend;
import io.reactorrdma.memory.Region;
import io.reactorrdma.memory.Slice;
import io.reactorrdma.memory.SlicePool;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.mockito.Mockito;
import org.reactivestreams.Publisher;
import org.reactivestreams.Subscription;
import reactor.core.CoreSubscriber;
import reactor.core.Disposable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;

/** Makes an object that looks like one in the other process, and passes on every call. */
final class RemoteProxy {
    /** What is not listed does not show, and so Reactor fuses nothing across the processes. */
    private static final List<Class<?>> TYPES = List.of(
            Rdma.class,
            RdmaServer.class,
            MeterRegistry.class,
            Mono.class,
            Flux.class,
            Listener.class,
            Connection.class,
            Envelope.class,
            CloseReason.class,
            Grant.class,
            RemoteRegion.class,
            Endpoint.class,
            Window.class,
            Completion.class,
            Capabilities.class,
            Region.class,
            Slice.class,
            SlicePool.class,
            PersistenceBackend.class,
            Scheduler.class,
            Scheduler.Worker.class,
            CoreSubscriber.class,
            Subscription.class,
            Disposable.class,
            UnaryOperator.class,
            Function.class,
            Consumer.class,
            Runnable.class);

    /** A sink is its own subscription, and no stand-in can be both. */
    private record OnlySubscription(Subscription real) implements Subscription {
        @Override
        public void request(long count) {
            real.request(count);
        }

        @Override
        public void cancel() {
            real.cancel();
        }
    }

    private RemoteProxy() {}

    /** Returns none for an object that the other process can only hold and hand back. */
    static Class<?>[] typesOf(Object object) {
        return TYPES.stream().filter(type -> type.isInstance(object)).toArray(Class<?>[]::new);
    }

    static Object of(Class<?>[] types, InvocationHandler owner) {
        if (types.length == 0 || types[0].isInterface()) {
            return proxy(owner, types);
        }
        if (types[0] == Mono.class || types[0] == Flux.class) {
            Publisher<?> publisher = (Publisher<?>) proxy(owner, Publisher.class);
            return types[0] == Mono.class ? Mono.fromDirect(publisher) : Flux.from(publisher);
        }
        return Mockito.mock(
                types[0],
                Mockito.withSettings()
                        .stubOnly()
                        .defaultAnswer(call -> owner.invoke(call.getMock(), call.getMethod(), call.getRawArguments())));
    }

    private static Object proxy(InvocationHandler owner, Class<?>... types) {
        return Proxy.newProxyInstance(
                RemoteProxy.class.getClassLoader(), types, (self, method, arguments) -> switch (method.getName()) {
                    case "equals" -> self == arguments[0];
                    case "hashCode" -> System.identityHashCode(self);
                    case "onSubscribe" ->
                        owner.invoke(self, method, new Object[] {new OnlySubscription((Subscription) arguments[0])});
                    default -> owner.invoke(self, method, arguments);
                });
    }
}
