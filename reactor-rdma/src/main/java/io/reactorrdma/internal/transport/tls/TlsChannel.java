package io.reactorrdma.internal.transport.tls;

import static io.reactorrdma.internal.transport.Violations.require;
import static java.util.Objects.requireNonNull;

import io.reactorrdma.Listener;
import io.reactorrdma.endpoint.Address;
import io.reactorrdma.error.ConnectFailedException;
import io.reactorrdma.error.ProtocolViolationException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.memory.MemoryBudget;
import io.reactorrdma.internal.memory.NativeMemory;
import io.reactorrdma.internal.memory.RegionSlice;
import io.reactorrdma.internal.transport.Channel;
import io.reactorrdma.internal.transport.ChannelContext;
import io.reactorrdma.internal.transport.ChannelErrors;
import io.reactorrdma.internal.transport.Counters;
import io.reactorrdma.internal.transport.MessageChannel;
import io.reactorrdma.internal.transport.Operation;
import io.reactorrdma.internal.transport.RemoteMemory;
import java.nio.ByteBuffer;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.Executor;
import java.util.function.Supplier;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLException;
import org.jspecify.annotations.Nullable;

/**
 * A message channel whose packets travel as TLS records in the packets of another. The hellos went ahead in plaintext,
 * so each end first repeats its own inside. Where both allow it, the channel steps aside once the peer has been let in.
 */
public final class TlsChannel implements MessageChannel, MessageChannel.Listener, TlsHandshake.Owner, TlsCodec.Sink {
    /** How long a peer has to read our alert, and to disconnect. */
    private static final Duration LINGER = Duration.ofSeconds(1);

    /** A peer that does not read can make us owe it only this much. */
    private static final int MAX_UNSENT = 128 << 10;

    private enum State {
        HANDSHAKING,
        ADMITTING,
        ENCRYPTED,
        PLAIN,
        FAILED
    }

    /**
     * What the two ends have settled in their hellos.
     *
     * @param server whom a client has dialled; null on a server
     */
    @SuppressWarnings("ArrayRecordComponent") // never compared
    public record Terms(@Nullable Address server, byte[] ourHello, byte[] theirHello, boolean endsInPlaintext) {}

    private final ChannelContext context;
    private final Counters counters;
    private final MessageChannel inner;
    private final boolean isClient;
    private final Supplier<String> advice;
    private final boolean endsInPlaintext;

    private State state = State.HANDSHAKING;
    private @Nullable Listener listener;
    private MemoryBudget.@Nullable Account account;
    private @Nullable TlsHandshake handshake;
    private @Nullable TlsCodec codec;
    private @Nullable RdmaException failure;
    private List<X509Certificate> peerCertificates = List.of();

    /** Null once the peer has repeated its hello. */
    private @Nullable Terms unconfirmed;

    /** Records for which the inner channel has had no room. */
    private @Nullable ByteBuffer unsent;

    private @Nullable ByteBuffer open;
    private int position;

    private TlsChannel(Channel channel, TlsSettings settings, Terms terms, Executor threads) {
        context = channel.context();
        counters = channel.counters();
        inner = channel.messages();
        Address server = terms.server;
        isClient = server != null;
        advice = () -> settings.advice(server);
        endsInPlaintext = terms.endsInPlaintext;
        unconfirmed = terms;
        handshake = new TlsHandshake(context, threads, () -> settings.newEngine(server), this);
    }

    /** The slow steps of the handshake run on {@code threads}. */
    public static Channel wrap(Channel channel, TlsSettings settings, Terms terms, Executor threads) {
        RemoteMemory remote = channel.remoteMemory();
        return new Channel(
                channel.context(),
                channel.operations(),
                new TlsChannel(channel, settings, terms, threads),
                terms.endsInPlaintext ? remote : NoRemoteMemory.over(remote.capabilities()),
                channel.counters());
    }

    @Override
    public long parameters() {
        return inner.parameters();
    }

    @Override
    public void start(long peerParameters, MemoryBudget.Account charged, Listener started) {
        listener = started;
        account = charged;
        inner.start(peerParameters, charged, this);
        if (isClient) {
            requireNonNull(handshake).step();
        }
    }

    private Listener listener() {
        return requireNonNull(listener);
    }

    @Override
    public void onFinished(SSLEngine engine, List<X509Certificate> certificates, ByteBuffer rest) {
        handshake = null;
        peerCertificates = certificates;
        codec = new TlsCodec(engine, requireNonNull(account), this);
        state = State.ADMITTING;
        byte[] hello = requireNonNull(unconfirmed).ourHello;
        room(hello.length);
        bytes().put(claim(hello.length), hello);
        seal(0);
        onPacket(rest, rest.position(), rest.limit(), 0);
    }

    @Override
    public void onFailed(Throwable cause, boolean hasAlerted) {
        String why = ChannelErrors.printable(Objects.requireNonNullElse(cause.getMessage(), cause.toString()));
        RdmaException error;
        if (state == State.ENCRYPTED) {
            error = new ProtocolViolationException("TLS says: " + why);
        } else {
            error = new ConnectFailedException(
                    "TLS with " + context.peer() + " failed: " + why.replaceFirst("\\.$", "") + ". " + advice.get());
            if (!isClient) {
                counters.countRefusal(Counters.Refusal.TLS);
            }
        }
        failure = error;
        state = State.FAILED;
        handshake = null;
        open = null;
        if (hasAlerted) {
            context.schedule(LINGER, () -> context.abort(error));
        } else {
            context.abort(error);
        }
    }

    @Override
    public void onEstablished() {
        seal();
        inner.publish();
        inner.onEstablished();
        state = endsInPlaintext ? State.PLAIN : State.ENCRYPTED;
        codec = endsInPlaintext ? null : codec;
    }

    @Override
    public List<X509Certificate> peerCertificates() {
        return peerCertificates;
    }

    @Override
    public int room(int wanted) {
        if (state == State.PLAIN) {
            return sendUnsent() ? inner.room(wanted) : 0;
        }
        if (open != null && (TlsCodec.PACKET - position >= wanted || position == TlsCodec.HEADER)) {
            return TlsCodec.PACKET - position;
        }
        seal();
        // The few frames of the handshake always have room, so that none is left over for plaintext.
        if (state != State.ADMITTING && (state != State.ENCRYPTED || !sendUnsent())) {
            return 0;
        }
        open = requireNonNull(codec).newPacket();
        position = TlsCodec.HEADER;
        context.scheduleProgress();
        return TlsCodec.PACKET - position;
    }

    @Override
    public int claim(int length) {
        if (state == State.PLAIN) {
            return inner.claim(length);
        }
        position += length;
        return position - length;
    }

    @Override
    public ByteBuffer bytes() {
        return state == State.PLAIN ? inner.bytes() : requireNonNull(open);
    }

    private void seal() {
        if (open != null) {
            seal(listener().renewal());
        }
    }

    private void seal(int renewal) {
        ByteBuffer packet = requireNonNull(open);
        open = null;
        try {
            requireNonNull(codec).encrypt(packet, position, renewal);
        } catch (SSLException e) {
            onFailed(e, false);
        }
    }

    @Override
    public void send(ByteBuffer records) {
        if (unsent == null) {
            copyToInner(records);
        }
        if (records.hasRemaining()) {
            ByteBuffer before = unsent == null ? ByteBuffer.allocate(0) : unsent;
            require(before.remaining() <= MAX_UNSENT, "it asks for answers and does not take them");
            unsent = ByteBuffer.allocate(before.remaining() + records.remaining())
                    .put(before)
                    .put(records)
                    .flip();
        }
    }

    private void copyToInner(ByteBuffer records) {
        while (records.hasRemaining()) {
            int part = Math.min(records.remaining(), inner.room(Math.min(records.remaining(), MAX_PACKET)));
            if (part == 0) {
                return;
            }
            int index = inner.claim(part);
            inner.bytes().put(index, records, records.position(), part);
            records.position(records.position() + part);
        }
    }

    /** Returns whether nothing is left. */
    private boolean sendUnsent() {
        if (unsent != null) {
            copyToInner(unsent);
            unsent = unsent.hasRemaining() ? unsent : null;
            if (state == State.PLAIN) {
                inner.publish();
            } // No packet has both records and frames.
        }
        return unsent == null;
    }

    @Override
    public void publish() {
        seal();
        inner.publish();
    }

    @Override
    public void publishNow() {
        seal();
        inner.publishNow();
    }

    @Override
    public boolean hasPacketsInFlight() {
        return unsent != null || inner.hasPacketsInFlight();
    }

    @Override
    public int longestPacket() {
        return endsInPlaintext ? inner.longestPacket() : MAX_PACKET;
    }

    @Override
    public int longestCopied() {
        return inner.longestCopied();
    }

    @Override
    public boolean canGather(NativeMemory memory) {
        return endsInPlaintext && inner.canGather(memory);
    }

    @Override
    public boolean prepareToGather(NativeMemory memory, int length) {
        return inner.prepareToGather(memory, length);
    }

    @Override
    public int roomToGather() {
        return inner.roomToGather();
    }

    @Override
    public void publishWith(Operation owner, RegionSlice slice, long offset, int length, boolean more) {
        inner.publishWith(owner, slice, offset, length, more);
    }

    @Override
    public void onPacket(ByteBuffer bytes, int from, int to, int renewal) {
        switch (state) {
            case PLAIN -> listener().onPacket(bytes, from, to, renewal);
            case HANDSHAKING -> requireNonNull(handshake).onInput(bytes, from, to);
            case ADMITTING, ENCRYPTED -> {
                try {
                    requireNonNull(codec).decrypt(bytes, from, to);
                    listener().onHeard();
                    seal(); // so that a reply goes at once
                } catch (SSLException e) {
                    onFailed(e, false);
                }
            }
            case FAILED -> {}
        }
    }

    @Override
    public void onDecrypted(ByteBuffer bytes, int from, int to, int renewal) {
        if (unconfirmed != null) {
            require(
                    bytes.slice(from, to - from).equals(ByteBuffer.wrap(unconfirmed.theirHello)),
                    "its hello was changed on the way");
            unconfirmed = null;
        } else if (!context.isStopping()) {
            listener().onPacket(bytes, from, to, renewal);
        }
    }

    @Override
    public void onHeard() {
        listener().onHeard();
    }

    @Override
    public void onImmediate(int value) {
        require(state == State.PLAIN, "it wrote past TLS");
        listener().onImmediate(value);
    }

    @Override
    public int renewal() {
        return state == State.PLAIN ? listener().renewal() : 0;
    }

    @Override
    public void progress() {
        sendUnsent();
        if (state != State.HANDSHAKING && state != State.FAILED) {
            listener().progress();
            seal();
        }
    }

    @Override
    public void onClosed(RdmaException cause) {
        open = null;
        unsent = null;
        handshake = null;
        listener().onClosed(failure != null ? failure : cause);
    }
}
