package io.reactorrdma.bench.worker;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.openucx.jucx.UcxUtils;
import org.openucx.jucx.ucp.UcpContext;
import org.openucx.jucx.ucp.UcpEndpoint;
import org.openucx.jucx.ucp.UcpEndpointParams;
import org.openucx.jucx.ucp.UcpParams;
import org.openucx.jucx.ucp.UcpRequest;
import org.openucx.jucx.ucp.UcpWorker;
import org.openucx.jucx.ucp.UcpWorkerParams;

/** JUCX's tagged messages, over whatever UCX_TLS says. A stream keeps several sends and receives posted. */
final class JucxWire implements Spinning.Wire {
    private static final int DATA = 1;
    private static final int ADDRESS = 2;
    private static final int MAX_ADDRESS = 4096;

    private final UcpContext context = new UcpContext(new UcpParams().requestTagFeature());
    private final UcpWorker worker = context.newWorker(new UcpWorkerParams());
    private final int size;
    private final ByteBuffer[] inboxes;
    private final long[] inboxAddresses;

    /** Where each message is written anew; none if they are sent as they are. */
    private final ByteBuffer[] outboxes;

    private final long[] payloads = new long[64];
    private final UcpRequest[] receives;
    private final @Nullable UcpRequest[] sends;
    private final boolean serves;
    private int oldestReceive;
    private int nextSend;
    private boolean owesReceive;

    /** Kept reachable while it is being sent. */
    private final List<ByteBuffer> kept = new ArrayList<>();

    @SuppressWarnings("NullAway.Init") // connect sets them
    private UcpEndpoint endpoint;

    @SuppressWarnings("NullAway.Init")
    private Checker checker;

    JucxWire(Work work, boolean serves) {
        this.serves = serves;
        size = work.size();
        int depth = size > 4096 || work.kind() == Work.Kind.ROUND_TRIP ? 2 : 64;
        inboxes = Stream.generate(() -> ByteBuffer.allocateDirect(size).order(LITTLE_ENDIAN))
                .limit(depth)
                .toArray(ByteBuffer[]::new);
        inboxAddresses = Arrays.stream(inboxes).mapToLong(UcxUtils::getAddress).toArray();
        outboxes = Stream.generate(() -> ByteBuffer.allocateDirect(size))
                .limit(work.kind() == Work.Kind.ENCODED_STREAM ? depth : 0)
                .toArray(ByteBuffer[]::new);
        receives = new UcpRequest[depth];
        sends = new UcpRequest[depth];
    }

    @Override
    public String address() {
        ByteBuffer address = worker.getAddress();
        byte[] bytes = new byte[address.capacity()];
        address.get(0, bytes);
        return HexFormat.of().formatHex(bytes);
    }

    @Override
    public void connect(String server, Checker given) {
        checker = given;
        Arrays.setAll(payloads, i -> UcxUtils.getAddress(given.payloads().bytes(i)));
        Arrays.setAll(receives, this::postReceive);
        ByteBuffer peer =
                ByteBuffer.allocateDirect(MAX_ADDRESS).put(0, HexFormat.of().parseHex(server));
        if (serves) {
            await(worker.recvTaggedNonBlocking(peer, ADDRESS, -1, null));
        }
        // The end that finishes first just goes; an error before that shows as a run that never ends.
        endpoint = worker.newEndpoint(
                new UcpEndpointParams().setUcpAddress(peer).setErrorHandler((failed, status, text) -> {}));
        if (!serves) {
            await(endpoint.sendTaggedNonBlocking(worker.getAddress(), ADDRESS, null));
            await(endpoint.flushNonBlocking(null));
        }
    }

    private UcpRequest postReceive(int index) {
        return worker.recvTaggedNonBlocking(inboxAddresses[index], size, DATA, -1, null);
    }

    private void await(UcpRequest request) {
        while (!request.isCompleted()) {
            progress();
        }
    }

    private void progress() {
        try {
            worker.progress();
        } catch (Exception e) {
            throw new IllegalStateException(e);
        }
    }

    @Override
    public boolean trySend(long sequence) {
        if (outboxes.length == 0) {
            return trySendFrom(payloads[(int) sequence & (payloads.length - 1)]);
        }
        return canSend()
                && trySendFrom(UcxUtils.getAddress(
                        outboxes[nextSend].put(0, checker.payloads().bytes(sequence), 0, size)));
    }

    @Override
    public boolean trySendLast(ByteBuffer message) {
        kept.add(message);
        return trySendFrom(UcxUtils.getAddress(message));
    }

    private boolean canSend() {
        UcpRequest earlier = sends[nextSend];
        return earlier == null || earlier.isCompleted();
    }

    private boolean trySendFrom(long address) {
        if (!canSend()) {
            return false;
        }
        sends[nextSend] = endpoint.sendTaggedNonBlocking(address, size, DATA, null);
        nextSend = (nextSend + 1) % sends.length;
        return true;
    }

    @Override
    public boolean isSending() {
        return Arrays.stream(sends).anyMatch(send -> send != null && !send.isCompleted());
    }

    /** A receive is posted again one poll later, so that a reply goes first. */
    @Override
    public void poll() {
        int used = (oldestReceive + receives.length - 1) % receives.length;
        if (owesReceive) {
            receives[used] = postReceive(used);
            owesReceive = false;
        }
        if (!receives[oldestReceive].isCompleted()) {
            progress();
        }
        if (receives[oldestReceive].isCompleted()) {
            ByteBuffer inbox = inboxes[oldestReceive];
            if (checker.check(inbox, 0, (int) receives[oldestReceive].getRecvSize(), ByteBuffer::getLong)) {
                checker.checkPart(inbox, 0);
            }
            oldestReceive = (oldestReceive + 1) % receives.length;
            owesReceive = true;
        }
    }

    @Override
    public void close() {
        Arrays.stream(receives).filter(receive -> !receive.isCompleted()).forEach(worker::cancelRequest);
        worker.close();
        context.close();
    }
}
