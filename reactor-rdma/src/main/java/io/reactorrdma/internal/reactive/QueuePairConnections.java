package io.reactorrdma.internal.reactive;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.connection.ConnectRequest;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.endpoint.Address;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.bootstrap.Acceptor;
import io.reactorrdma.internal.bootstrap.ConnectionLimiter;
import io.reactorrdma.internal.bootstrap.PollerGroup;
import io.reactorrdma.internal.bootstrap.Settings;
import io.reactorrdma.internal.protocol.ClientHandshaker;
import io.reactorrdma.internal.protocol.codec.Hello;
import io.reactorrdma.internal.transport.queuepair.PollerContext;
import io.reactorrdma.internal.transport.queuepair.QueuePair;
import io.reactorrdma.internal.transport.queuepair.QueuePairChannel;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Publisher;
import reactor.core.publisher.Mono;

/** Makes connections on queue pairs, where the hellos travel as private data. */
public final class QueuePairConnections {
    private final PollerGroup pollers;
    private final Settings settings;
    private final Recorder recorder;

    public QueuePairConnections(PollerGroup pollers, Settings settings, Recorder recorder) {
        this.pollers = pollers;
        this.settings = settings;
        this.recorder = recorder;
    }

    private ConnectionFactory factoryOf(QueuePair queuePair, PollerContext pollerContext) {
        return new ConnectionFactory(
                QueuePairChannel.open(queuePair, pollerContext),
                settings,
                pollers.memoryManager(),
                pollers.watchdog(),
                recorder);
    }

    /** Makes a new connection for each subscriber. */
    public Mono<Connection> connect(Address address, Map<String, String> metadata) {
        return MonoOperation.of(() -> new Connect(pollers.next(), address, metadata));
    }

    /** Answers a request, on its poller, and hands over the connection if it opens. */
    public void accept(
            Acceptor.Request request,
            ConnectionLimiter limiter,
            Function<? super ConnectRequest, ? extends Publisher<Void>> hook,
            Consumer<DefaultConnection> onOpen) {
        QueuePair queuePair = request.adopt(settings.connectionOptions(), limiter, Hello::refusal);
        try {
            ConnectionFactory factory = factoryOf(queuePair, request.pollerContext());
            factory.accept(request.privateData(), hook, limiter.log(), onOpen);
            queuePair.accept(factory.hello());
        } catch (RdmaException e) {
            queuePair.reject(Hello.refusal(String.valueOf(e.getMessage())));
            throw e;
        }
    }

    private final class Connect extends ConnectOperation<Connection> {
        private final PollerContext pollerContext;
        private final Map<String, String> metadata;
        private @Nullable ConnectionFactory factory;

        Connect(PollerContext pollerContext, Address address, Map<String, String> metadata) {
            super(pollerContext, pollers.resolver(), address, settings, settings.connectionOptions());
            this.pollerContext = pollerContext;
            this.metadata = metadata;
        }

        @Override
        public void onOpen() {
            factory = factoryOf(queuePair(), pollerContext);
            queuePair().connect(factory.hello());
        }

        @Override
        public void onConnected(byte[] privateData) {
            requireNonNull(factory).connect(privateData, metadata, this::succeed, this::onClosed);
        }

        @Override
        public RdmaException onRejected(byte[] privateData) {
            return ClientHandshaker.refused(queuePair().context().peer(), Hello.reasonOf(privateData));
        }
    }
}
