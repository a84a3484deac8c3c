package io.reactorrdma.bench.worker;

import io.aeron.Aeron;
import io.aeron.ExclusivePublication;
import io.aeron.Image;
import io.aeron.ImageFragmentAssembler;
import io.aeron.driver.MediaDriver;
import io.aeron.driver.ThreadingMode;
import io.aeron.logbuffer.BufferClaim;
import io.aeron.logbuffer.FragmentHandler;
import io.reactorrdma.samples.support.Payloads;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.DatagramSocket;
import java.net.InetAddress;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.UUID;
import org.agrona.DirectBuffer;
import org.agrona.MutableDirectBuffer;
import org.agrona.concurrent.AgentInvoker;
import org.agrona.concurrent.UnsafeBuffer;
import org.jspecify.annotations.Nullable;

/** Aeron over "ipc" or "udp", with its driver invoked by the user's own thread: two CPUs have no room for more. */
final class AeronWire implements Spinning.Wire {
    /** Rare enough to stay out of the 99th percentile. */
    private static final int MESSAGES_PER_CHORE = 1024;

    private static final int IDLE_POLLS_PER_CHORE = 4096;

    private final boolean ipc;
    private final boolean serves;
    private final Work work;
    private final @Nullable MediaDriver driver;
    private final @Nullable AgentInvoker invoker;
    private final UnsafeBuffer[] payloads = new UnsafeBuffer[64];
    private final long[][] words = new long[payloads.length][];
    private final BufferClaim claim = new BufferClaim();

    /** Whether it encodes in place. A claim cannot be longer than the MTU. */
    private boolean claims;

    private String address;
    private int fragments;
    private int idlePolls;

    @SuppressWarnings("NullAway.Init") // connect sets them
    private Aeron aeron;

    @SuppressWarnings("NullAway.Init")
    private ExclusivePublication publication;

    @SuppressWarnings("NullAway.Init")
    private Image image;

    @SuppressWarnings("NullAway.Init")
    private FragmentHandler handler;

    AeronWire(String medium, Work work, boolean serves) {
        ipc = medium.equals("ipc");
        this.serves = serves;
        this.work = work;
        driver = serves || !ipc ? MediaDriver.launch(context(work, ipc)) : null;
        invoker = driver == null ? null : driver.sharedAgentInvoker();
        address = ipc ? (driver == null ? "" : driver.aeronDirectoryName()) : twoFreePorts();
    }

    /** Short terms stay in the cache. A message may take an eighth of one. */
    private static MediaDriver.Context context(Work work, boolean ipc) {
        int term = work.size() > 4096 ? 8 << 20 : ipc ? 1 << 20 : 2 << 20;
        return new MediaDriver.Context()
                .aeronDirectoryName("/dev/shm/bench-aeron-" + UUID.randomUUID())
                .dirDeleteOnShutdown(true)
                .threadingMode(ThreadingMode.INVOKER)
                .termBufferSparseFile(false)
                .ipcTermBufferLength(term)
                .publicationTermBufferLength(term)
                .ipcMtuLength(65_504)
                .socketRcvbufLength(2 << 20)
                .initialWindowLength(512 << 10)
                .mtuLength(32 << 10);
    }

    private static String twoFreePorts() {
        try (DatagramSocket one = new DatagramSocket(0, InetAddress.getLoopbackAddress());
                DatagramSocket other = new DatagramSocket(0, InetAddress.getLoopbackAddress())) {
            return one.getLocalPort() + "," + other.getLocalPort();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public String address() {
        return address;
    }

    private String channel(int direction) {
        return ipc
                ? "aeron:ipc"
                : "aeron:udp?interface=127.0.0.1|endpoint=127.0.0.1:" + address.split(",", -1)[direction];
    }

    @Override
    public void connect(String server, Checker checker) {
        address = serves ? address : server;
        Arrays.setAll(payloads, i -> new UnsafeBuffer(checker.payloads().bytes(i)));
        Arrays.setAll(words, checker.payloads()::words);
        claims = work.kind() == Work.Kind.ENCODED_STREAM && work.size() == Payloads.RECORD;
        handler = new ImageFragmentAssembler(
                (buffer, offset, length, header) -> {
                    if (checker.check(buffer, offset, length, DirectBuffer::getLong)) {
                        checker.checkPart(viewOf(buffer, offset, length), 0);
                    }
                },
                work.size(),
                true);
        aeron = Aeron.connect(new Aeron.Context()
                .aeronDirectoryName(driver == null ? server : driver.aeronDirectoryName())
                .useConductorAgentInvoker(true)
                .driverAgentInvoker(invoker)
                .preTouchMappedMemory(true));
        int out = serves ? 1 : 0;
        io.aeron.Subscription subscription = aeron.addSubscription(channel(1 - out), 2 - out);
        publication = aeron.addExclusivePublication(channel(out), 1 + out);
        while (!publication.isConnected() || subscription.hasNoImages()) {
            doChores();
        }
        image = subscription.imageAtIndex(0);
    }

    private static ByteBuffer viewOf(DirectBuffer buffer, int offset, int length) {
        return buffer.byteBuffer() == null
                ? ByteBuffer.wrap(buffer.byteArray(), buffer.wrapAdjustment() + offset, length)
                : buffer.byteBuffer().slice(buffer.wrapAdjustment() + offset, length);
    }

    private void doChores() {
        if (invoker != null) {
            invoker.invoke();
        }
        aeron.conductorAgentInvoker().invoke();
    }

    @Override
    public boolean trySend(long sequence) {
        int index = (int) sequence & (payloads.length - 1);
        if (!claims) {
            return publication.offer(payloads[index]) > 0;
        }
        if (publication.tryClaim(work.size(), claim) <= 0) {
            return false;
        }
        MutableDirectBuffer target = claim.buffer();
        int offset = claim.offset();
        long[] message = words[index];
        target.putLong(offset, message[0]);
        target.putLong(offset + 8, message[1]);
        target.putLong(offset + 16, message[2]);
        target.putLong(offset + 24, message[3]);
        target.putLong(offset + 32, message[4]);
        target.putLong(offset + 40, message[5]);
        target.putLong(offset + 48, message[6]);
        target.putLong(offset + 56, message[7]);
        claim.commit();
        return true;
    }

    @Override
    public boolean trySendLast(ByteBuffer message) {
        return publication.offer(new UnsafeBuffer(message)) > 0;
    }

    @Override
    public void poll() {
        // On UDP the driver moves the bytes; on IPC it only moves the sender's limit and cleans behind it.
        if (invoker != null && (!ipc || work.isStream())) {
            invoker.invoke();
        }
        int found = image.poll(handler, 1024);
        fragments += found;
        idlePolls = found == 0 ? idlePolls + 1 : 0;
        if (found == 0) {
            Thread.onSpinWait();
        }
        if (fragments >= MESSAGES_PER_CHORE || idlePolls >= IDLE_POLLS_PER_CHORE) {
            fragments = 0;
            idlePolls = 0;
            doChores();
        }
    }

    @Override
    public void close() {
        aeron.close();
        if (driver != null) {
            driver.close();
        }
    }
}
