package io.reactorrdma.internal.transport.tls;

import static io.reactorrdma.internal.transport.Violations.require;
import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.reactorrdma.internal.memory.MemoryBudget;
import io.reactorrdma.internal.transport.MessageChannel;
import io.reactorrdma.internal.transport.PartialInput;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLEngineResult;
import javax.net.ssl.SSLException;

/**
 * Turns packets into TLS records and back, once the handshake is over. In plaintext a packet is its length (4), its
 * renewal (4) and its frames. It works on the heap, where the JDK's ciphers are fastest. Event loop only.
 */
final class TlsCodec {
    static final int HEADER = 8;

    /** With its header. It fits one record, and holds the longest request. */
    static final int PACKET = 16_256;

    /** More than the longest record that an engine takes. */
    private static final int MAX_RECORD = 40 << 10;

    private static final int MAX_SPARE = 16;
    private static final ByteBuffer NOTHING = ByteBuffer.allocate(0);
    private static final ThreadLocal<Scratch> SCRATCH = ThreadLocal.withInitial(Scratch::new);

    /** Where the records and the packets go. Both are valid during the call. */
    interface Sink {
        void send(ByteBuffer records);

        void onDecrypted(ByteBuffer bytes, int from, int to, int renewal);
    }

    /** What the connections of one loop share, so that an idle one has no buffers. */
    private static final class Scratch {
        final ByteBuffer incoming = ByteBuffer.allocate(MAX_RECORD + MessageChannel.MAX_PACKET);
        final ByteBuffer decrypted = ByteBuffer.allocate(PACKET + MAX_RECORD).order(LITTLE_ENDIAN);
        final ByteBuffer outgoing = ByteBuffer.allocate(MAX_RECORD);
        final ArrayDeque<ByteBuffer> packets = new ArrayDeque<>();
    }

    private final SSLEngine engine;
    private final MemoryBudget.Account account;
    private final Sink sink;
    private final Scratch scratch = SCRATCH.get();
    private ByteBuffer partialRecord = NOTHING;
    private ByteBuffer partialPacket = NOTHING;

    TlsCodec(SSLEngine engine, MemoryBudget.Account account, Sink sink) {
        this.engine = engine;
        this.account = account;
        this.sink = sink;
    }

    /** Returns a buffer for {@link #encrypt}, whose frames go behind {@link #HEADER}. */
    ByteBuffer newPacket() {
        ByteBuffer spare = scratch.packets.poll();
        return spare != null ? spare : ByteBuffer.allocate(PACKET).order(LITTLE_ENDIAN);
    }

    /** Sends a packet that ends at {@code end}, and takes its buffer back. */
    void encrypt(ByteBuffer packet, int end, int renewal) throws SSLException {
        packet.putInt(0, end - HEADER).putInt(Integer.BYTES, renewal).limit(end);
        while (packet.hasRemaining()) {
            wrap(packet);
        }
        if (scratch.packets.size() < MAX_SPARE) {
            scratch.packets.push(packet.clear());
        }
    }

    private void wrap(ByteBuffer plaintext) throws SSLException {
        SSLEngineResult result = engine.wrap(plaintext, scratch.outgoing.clear());
        TlsHandshake.check(result);
        if (result.bytesProduced() == 0) {
            throw new SSLException("The engine is stuck at " + result.getHandshakeStatus());
        }
        sink.send(scratch.outgoing.flip());
    }

    /** Takes up to a packet's length of records, which may begin and end anywhere. */
    void decrypt(ByteBuffer bytes, int from, int to) throws SSLException {
        ByteBuffer records = restore(partialRecord, scratch.incoming);
        ByteBuffer packets = restore(partialPacket, scratch.decrypted);
        records.put(records.position(), bytes, from, to - from)
                .limit(records.position() + to - from)
                .position(0);
        while (records.hasRemaining()) {
            SSLEngineResult result = engine.unwrap(records, packets);
            if (result.getStatus() == SSLEngineResult.Status.BUFFER_UNDERFLOW) {
                break;
            }
            TlsHandshake.check(result);
            if (result.getHandshakeStatus() == SSLEngineResult.HandshakeStatus.NEED_TASK) {
                engine.getDelegatedTask().run();
            } else if (result.getHandshakeStatus() == SSLEngineResult.HandshakeStatus.NEED_WRAP) {
                wrap(NOTHING); // the answer to an update of the keys
            } else {
                require(result.bytesConsumed() > 0, "it began a second TLS handshake");
            }
            dispatch(packets);
        }
        require(records.remaining() <= MAX_RECORD, "a TLS record is too long");
        partialRecord = keep(records);
        partialPacket = keep(packets.flip());
    }

    private void dispatch(ByteBuffer packets) {
        int index = 0;
        while (packets.position() - index >= HEADER) {
            int length = packets.getInt(index);
            require(length >= 0 && length <= PACKET - HEADER, "a packet is too long");
            int end = index + HEADER + length;
            if (end > packets.position()) {
                break;
            }
            sink.onDecrypted(packets, index + HEADER, end, packets.getInt(index + Integer.BYTES));
            index = end;
        }
        packets.flip().position(index).compact();
    }

    private ByteBuffer restore(ByteBuffer kept, ByteBuffer target) {
        PartialInput.release(account, kept);
        return target.clear().put(0, kept, 0, kept.capacity()).position(kept.capacity());
    }

    private ByteBuffer keep(ByteBuffer rest) {
        return rest.hasRemaining()
                ? PartialInput.allocate(account, rest.remaining()).put(rest)
                : NOTHING;
    }
}
