package io.reactorrdma.internal.transport.tls;

import static io.reactorrdma.internal.transport.Violations.require;
import static java.util.Objects.requireNonNull;

import io.reactorrdma.internal.transport.ChannelContext;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.security.cert.X509Certificate;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Executor;
import java.util.function.Supplier;
import java.util.stream.Stream;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLEngineResult;
import javax.net.ssl.SSLException;
import javax.net.ssl.SSLPeerUnverifiedException;
import javax.net.ssl.SSLSession;
import org.jspecify.annotations.Nullable;

/**
 * Runs an engine's handshake off the poller, one step at a time: making keys is slow, and a trust manager may block.
 * Event loop only.
 */
final class TlsHandshake {
    /** All that a peer may send for it. The JDK takes no message, such as a chain of certificates, over 32 KiB. */
    private static final int MAX_INPUT = 48 << 10;

    /** What it tells, on the loop. */
    interface Owner {
        void send(ByteBuffer records);

        /** {@code rest} has come behind the handshake. */
        void onFinished(SSLEngine engine, List<X509Certificate> peerCertificates, ByteBuffer rest);

        /** If {@code hasAlerted}, the peer is being told why. */
        void onFailed(Throwable cause, boolean hasAlerted);
    }

    private final ChannelContext context;
    private final Executor threads;
    private final Supplier<SSLEngine> engines;
    private final Owner owner;
    private final ByteArrayOutputStream waiting = new ByteArrayOutputStream();
    private int received;
    private boolean running;

    // A step's while one runs, and else the loop's.
    private final ByteArrayOutputStream output = new ByteArrayOutputStream();
    private ByteBuffer input = ByteBuffer.allocate(0);
    private @Nullable SSLEngine engine;
    private @Nullable List<X509Certificate> peerCertificates;
    private @Nullable Throwable failure;
    private boolean hasAlerted;

    TlsHandshake(ChannelContext context, Executor threads, Supplier<SSLEngine> engines, Owner owner) {
        this.context = context;
        this.threads = threads;
        this.engines = engines;
        this.owner = owner;
    }

    void onInput(ByteBuffer bytes, int from, int to) {
        received += to - from;
        require(received <= MAX_INPUT, "its TLS handshake is too long");
        byte[] copy = new byte[to - from];
        bytes.get(from, copy);
        waiting.writeBytes(copy);
        if (!running && copy.length > 0) {
            step();
        }
    }

    /** A client begins with this. */
    void step() {
        running = true;
        takeWaiting();
        threads.execute(() -> {
            try {
                // A flood of clients that have left must not hold up those behind them.
                if (context.isUsable()) {
                    advance();
                }
            } catch (IOException | RuntimeException | Error e) {
                failure = e;
                alert();
            } finally {
                context.execute(this::afterStep);
            }
        });
    }

    private void takeWaiting() {
        input = ByteBuffer.allocate(input.remaining() + waiting.size())
                .put(input)
                .put(waiting.toByteArray())
                .flip();
        waiting.reset();
    }

    private void advance() throws IOException {
        if (engine == null) {
            engine = engines.get();
            engine.beginHandshake();
        }
        SSLEngine open = engine;
        ByteBuffer room = ByteBuffer.allocate(2 * open.getSession().getPacketBufferSize());
        while (true) {
            // A session that is resumed passes no trust manager, so a revoked certificate would still get in.
            Optional.ofNullable(open.getHandshakeSession()).ifPresent(SSLSession::invalidate);
            switch (open.getHandshakeStatus()) {
                case NEED_TASK -> open.getDelegatedTask().run();
                case NEED_WRAP -> check(wrap(open, room));
                case NEED_UNWRAP, NEED_UNWRAP_AGAIN -> {
                    SSLEngineResult result = open.unwrap(input, room.clear());
                    if (result.getStatus() == SSLEngineResult.Status.BUFFER_UNDERFLOW) {
                        return;
                    }
                    check(result);
                    require(result.bytesProduced() == 0, "it sent data inside the TLS handshake");
                }
                case FINISHED, NOT_HANDSHAKING -> {
                    peerCertificates = certificatesOf(open.getSession());
                    return;
                }
            }
        }
    }

    private SSLEngineResult wrap(SSLEngine open, ByteBuffer room) throws SSLException {
        SSLEngineResult result = open.wrap(ByteBuffer.allocate(0), room.clear());
        byte[] records = new byte[room.position()];
        room.get(0, records);
        output.writeBytes(records);
        return result;
    }

    static void check(SSLEngineResult result) throws SSLException {
        if (result.getStatus() != SSLEngineResult.Status.OK) {
            throw new SSLException("The engine says " + result.getStatus());
        }
    }

    private static List<X509Certificate> certificatesOf(SSLSession session) {
        try {
            return Stream.of(session.getPeerCertificates())
                    .map(X509Certificate.class::cast)
                    .toList();
        } catch (SSLPeerUnverifiedException e) {
            return List.of();
        }
    }

    private void alert() {
        SSLEngine failed = engine;
        if (failed == null) {
            return;
        }
        int before = output.size();
        try {
            ByteBuffer room = ByteBuffer.allocate(failed.getSession().getPacketBufferSize());
            boolean more = true;
            while (more && failed.getHandshakeStatus() == SSLEngineResult.HandshakeStatus.NEED_WRAP) {
                more = wrap(failed, room).bytesProduced() > 0;
            }
        } catch (SSLException e) {
            // The peer learns of it from the disconnect.
        }
        hasAlerted = output.size() > before;
    }

    private void afterStep() {
        running = false;
        if (!context.isUsable()) {
            return;
        }
        owner.send(ByteBuffer.wrap(output.toByteArray()));
        output.reset();
        if (failure != null) {
            owner.onFailed(failure, hasAlerted);
        } else if (peerCertificates != null) {
            takeWaiting();
            owner.onFinished(requireNonNull(engine), peerCertificates, input);
        } else if (waiting.size() > 0) {
            step();
        }
    }
}
