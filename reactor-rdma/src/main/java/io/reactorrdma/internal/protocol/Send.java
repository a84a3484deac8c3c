package io.reactorrdma.internal.protocol;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.connection.Message;
import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.internal.link.Link;
import io.reactorrdma.internal.memory.BufferPool;
import io.reactorrdma.internal.memory.RegionSlice;
import io.reactorrdma.internal.poller.Counters;
import io.reactorrdma.internal.poller.Poller;
import io.reactorrdma.internal.reactive.Call;
import io.reactorrdma.internal.wire.Frames;
import io.reactorrdma.memory.Slice;
import java.nio.ByteBuffer;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Subscription;
import reactor.core.CoreSubscriber;

/** One message on its way into transfers: whole if it fits, else in fragments, between which control frames pass. */
class Send extends Call<Void> {
    /** The least that is worth a fragment in a transfer that holds other frames. */
    private static final int MIN_FRAGMENT = 256;

    /** The subscriber of a message whose sender learns of its end in another way, or not at all. */
    static final CoreSubscriber<Void> NOBODY = new CoreSubscriber<>() {
        @Override
        public void onSubscribe(Subscription subscription) {}

        @Override
        public void onNext(Void nothing) {}

        @Override
        public void onError(Throwable error) {}

        @Override
        public void onComplete() {}
    };

    private final Outbox outbox;
    private final Message message;
    private @Nullable RegionSlice slice;
    private boolean admitted;
    private long barrier;
    private int sent;

    Send(CoreSubscriber<? super Void> subscriber, Outbox outbox, Message message) {
        super(subscriber);
        this.outbox = outbox;
        this.message = message;
    }

    @Override
    protected final Link owner() {
        return outbox.link();
    }

    @Override
    protected final Poller poller() {
        return outbox.link().poller();
    }

    @Override
    protected final void prepare() {
        outbox.check(message);
        Optional<Slice> source = message.slice();
        if (source.isPresent()) {
            RegionSlice pinned = RegionSlice.of(source.get(), outbox.link().memories());
            pinned.pin();
            slice = pinned;
        }
        outbox.pendingBytes().addAndGet(message.length());
    }

    /** Submits a prepared message whose sender has passed the connection's checks and limits in its own way. */
    final boolean submitAdmitted() {
        admitted = true;
        return submit(Integer.MAX_VALUE);
    }

    @Override
    protected void release() {
        outbox.pendingBytes().addAndGet(-message.length());
        if (slice != null) {
            giveBack(slice);
        }
    }

    @Override
    protected final void start() {
        borrow(slice);
        barrier = outbox.link().backlogs().ordered().mark();
        if (admitted) {
            outbox.messages().append(this);
        } else {
            outbox.checkOpen();
            outbox.messages().admit(this);
        }
    }

    @Override
    protected boolean advance() {
        if (!outbox.control().drain() || !outbox.link().backlogs().sendFollows(barrier)) {
            return false;
        }
        int length = message.length();
        boolean gathers = slice != null
                && outbox.gathers(length)
                && !outbox.link().queues().stages(slice.memory());
        checkSlice();
        long registration = gathers
                ? outbox.link().queues().registration(requireNonNull(slice).memory())
                : 0;
        if (gathers && registration == 0) {
            return false;
        }
        if (!isStarted()) {
            if (!outbox.stall().unless(outbox.window().allowsStart(length))) {
                return false;
            }
            if (!gathers && outbox.packWhole(message, slice)) {
                markStarted();
                sent = length;
                return true;
            }
        }
        while (!isStarted() || sent < length) {
            checkSlice();
            if (!sendFragment(registration)) {
                return false;
            }
        }
        return true;
    }

    private void checkSlice() {
        if (slice != null) {
            slice.checkCopy(sent, BufferPool.LARGE, false);
        }
    }

    /** Returns whether all of it has gone into transfers. */
    final boolean isWhole() {
        return isStarted() && sent == message.length();
    }

    private boolean sendFragment(long registration) {
        Transfers transfers = outbox.transfers();
        boolean first = !isStarted();
        int header = first ? Frames.START_HEADER : 0;
        int cost = first ? Frames.MESSAGE_COST : 0;
        int wanted = Math.min(message.length() - sent, outbox.window().available() - cost);
        if (!outbox.stall().unless(first || outbox.window().allows(1))) {
            return false;
        }
        boolean placeable = registration != 0 && wanted >= Placing.FROM;
        if (placeable && outbox.placing().isPossible()) {
            return place(Placing.partOf(message.length(), wanted), registration);
        }
        int room = transfers.room(Frames.HEADER + header + Math.min(wanted, MIN_FRAGMENT));
        if (room == 0) {
            return false;
        }
        int part = Math.min(wanted, (registration == 0 ? room : transfers.roomToGather()) - Frames.HEADER - header);
        int index = transfers.claim(Frames.HEADER + header + (registration == 0 ? part : 0));
        transfers
                .bytes()
                .putInt(index, Frames.header(first ? Frames.MESSAGE_START : Frames.MESSAGE_MORE, header + part));
        if (first) {
            describe(transfers.bytes(), index + Frames.HEADER);
            markStarted();
            // Also if the window has yet to grow.
            if (registration != 0
                    && Math.min(message.length(), outbox.window().limit()) >= Placing.FROM
                    && outbox.placing().lacksLanding()) {
                outbox.control().add(Frames.LANDING_WANTED, 0);
            }
        }
        outbox.window().take(cost + part);
        if (registration == 0) {
            outbox.copy(message, slice, sent, index + Frames.HEADER + header, part);
        } else {
            transfers.sealWith(this, requireNonNull(slice).address() + sent, part, registration, part < wanted);
        }
        sent += part;
        return true;
    }

    private boolean place(int part, long registration) {
        Transfers transfers = outbox.transfers();
        boolean first = !isStarted();
        int header = first ? Frames.START_HEADER : 0;
        long position = outbox.placing().positionFor(part);
        if (position < 0 || transfers.room(Frames.HEADER + header + Frames.PLACE) == 0) {
            return false;
        }
        int index = transfers.frame(first ? Frames.PLACED_START : Frames.PLACED_MORE, header + Frames.PLACE);
        transfers.bytes().putLong(index + header, position).putInt(index + header + Long.BYTES, part);
        if (first) {
            describe(transfers.bytes(), index);
        }
        outbox.window().take(part + (first ? Frames.MESSAGE_COST : 0));
        outbox.placing().write(this, position, requireNonNull(slice).address() + sent, part, registration);
        transfers.sendOpen();
        sent += part;
        return true;
    }

    private void describe(ByteBuffer bytes, int index) {
        bytes.putInt(index, message.length())
                .putInt(
                        index + Frames.START_FLAGS,
                        (message.immediate().isPresent() ? Frames.HAS_IMMEDIATE : 0)
                                | (message.tag().isPresent() ? Frames.HAS_TAG : 0))
                .putInt(index + Frames.START_IMMEDIATE, message.immediate().orElse(0))
                .putLong(index + Frames.START_TAG, message.tag().orElse(0));
    }

    /** A message that is only partly sent can still be taken back. */
    @Override
    protected final void onCancel() {
        if (!isPosted()) {
            stop(CANCELLED);
        }
    }

    @Override
    protected final void onStopped() {
        if (isStarted() && !isWhole()) {
            outbox.control().add(Frames.MESSAGE_ABANDON, 0);
        }
    }

    @Override
    protected void onOutcome(@Nullable Throwable error) {
        if (error == null) {
            outbox.link().counters().count(Verb.SEND, Counters.Method.NATIVE, message.length());
        } else {
            outbox.link().counters().countError(Verb.SEND);
        }
    }
}
