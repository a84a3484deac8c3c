package io.reactorrdma.samples.check.cases;

import static io.reactorrdma.samples.check.cases.Expect.equal;
import static io.reactorrdma.samples.check.cases.Expect.refused;
import static io.reactorrdma.samples.check.cases.Expect.same;
import static io.reactorrdma.samples.check.cases.Expect.value;

import io.reactorrdma.endpoint.Completion;
import io.reactorrdma.endpoint.Endpoint;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.endpoint.Window;
import io.reactorrdma.error.AccessException;
import io.reactorrdma.error.ConnectFailedException;
import io.reactorrdma.error.ConnectionClosedException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.error.UnsupportedException;
import io.reactorrdma.memory.Access;
import io.reactorrdma.memory.Flush;
import io.reactorrdma.memory.Region;
import io.reactorrdma.memory.Slice;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.OptionalInt;
import reactor.core.publisher.Mono;

/** Bare queue pairs. Nothing is emulated or checked on the way, so it is the transport itself that works or refuses. */
final class EndpointCases {
    private static final int[] SIZES = {0, 1, 221, 5000, 300_001};
    private static final int LENGTH = 70_001;
    private static final int PRIVATE_BYTES = 48;

    /** The client's way to the server's window. */
    private record Target(Endpoint endpoint, long address, long key) {}

    private EndpointCases() {}

    static List<Case> all() {
        return List.of(
                new Case("endpoint-send", EndpointCases::receive, EndpointCases::send),
                new Case("endpoint-send-immediate", EndpointCases::receiveImmediate, EndpointCases::sendImmediate),
                new Case("endpoint-write", side -> beWritten(side, Verb.WRITE), EndpointCases::write),
                new Case("endpoint-write-immediate", EndpointCases::beNotified, EndpointCases::writeImmediate),
                new Case("endpoint-read", side -> offer(side, Verb.READ), EndpointCases::read),
                new Case("endpoint-fetch-add", side -> holdWord(side, Verb.FETCH_AND_ADD), EndpointCases::fetchAndAdd),
                new Case("endpoint-compare-swap", side -> holdWord(side, Verb.COMPARE_AND_SWAP), EndpointCases::swap),
                new Case("endpoint-atomic-write", side -> holdWord(side, Verb.ATOMIC_WRITE), EndpointCases::store),
                new Case("endpoint-flush", side -> beWritten(side, Verb.FLUSH), EndpointCases::flush),
                new Case("endpoint-batch", EndpointCases::holdForBatch, EndpointCases::batch),
                new Case("endpoint-reject", EndpointCases::reject, EndpointCases::beRejected),
                new Case("endpoint-refuse-bounds", side -> guard(side, Access.WRITE, false), side -> trespass(side, 1)),
                new Case("endpoint-refuse-right", side -> guard(side, Access.READ, false), side -> trespass(side, 0)),
                new Case(
                        "endpoint-refuse-old-key", side -> guard(side, Access.WRITE, true), side -> trespass(side, 0)));
    }

    /** Both ends call this. It skips the case unless both have these operations. */
    private static Endpoint connect(Side side, Verb... needed) throws InterruptedException {
        Endpoint endpoint = side.endpoint();
        byte[] request = side.data().bytes(-2, PRIVATE_BYTES);
        byte[] answer = side.data().bytes(-3, PRIVATE_BYTES);
        (side.isServer() ? endpoint.accept(answer) : endpoint.connect(request)).block();
        expectPrivateData(endpoint.privateData(), side.isServer() ? request : answer);
        for (Verb verb : needed) {
            String name = verb.name().toLowerCase(Locale.ROOT).replace('_', ' ');
            side.skipUnless(endpoint.capabilities().isNative(verb), "the transport has no native " + name);
        }
        if (List.of(needed).contains(Verb.EXPOSE)) {
            // It takes a read to know that a write is visible.
            side.skipUnless(endpoint.capabilities().isNative(Verb.READ), "the transport has no native read");
        }
        return endpoint;
    }

    /** Verbs pads it. */
    private static void expectPrivateData(byte[] actual, byte[] expected) {
        same("The private data", ByteBuffer.wrap(Arrays.copyOf(actual, PRIVATE_BYTES)), expected);
    }

    private static Window expose(Side side, Endpoint endpoint, Slice memory, Access... rights) {
        Window window = value(endpoint.expose(memory, rights));
        side.relay().tell(Long.toString(window.address()));
        side.relay().tell(Long.toString(window.key()));
        return window;
    }

    private static Target target(Side side, Verb verb) throws InterruptedException {
        Endpoint endpoint = connect(side, Verb.EXPOSE, verb);
        long address = Long.parseLong(side.relay().hear());
        return new Target(endpoint, address, Long.parseLong(side.relay().hear()));
    }

    /** Posts a receive now, and returns what waits for it. */
    private static Mono<Completion> post(Endpoint endpoint, Slice buffer) {
        return Mono.fromFuture(endpoint.receive(buffer).toFuture());
    }

    private static void receive(Side side) throws InterruptedException {
        Endpoint endpoint = connect(side);
        Region inbox = side.rdma().allocate(SIZES[SIZES.length - 1]);
        for (int round = 0; round < SIZES.length; round++) {
            Mono<Completion> received = post(endpoint, inbox);
            side.meet();
            same(
                    "Message " + round,
                    inbox.slice(0, value(received).length()),
                    side.data().bytes(round, SIZES[round]));
        }
    }

    private static void send(Side side) throws InterruptedException {
        Endpoint endpoint = connect(side);
        Region source = side.rdma().allocate(SIZES[SIZES.length - 1]);
        for (int round = 0; round < SIZES.length; round++) {
            source.put(0, side.data().bytes(round, SIZES[round]));
            side.meet();
            endpoint.send(source.slice(0, SIZES[round])).block();
        }
    }

    private static void receiveImmediate(Side side) throws InterruptedException {
        Region inbox = side.rdma().allocate(LENGTH);
        Mono<Completion> received = post(connect(side), inbox);
        side.meet();
        side.skipUnless(true, "the transport has no send with immediate");
        equal(
                "The immediate",
                value(received).immediate(),
                OptionalInt.of(side.data().immediate(0)));
        same(
                "The message",
                inbox.slice(0, value(received).length()),
                side.data().bytes(0, LENGTH));
    }

    /** No capability tells of it, so it is tried. */
    private static void sendImmediate(Side side) throws InterruptedException {
        Endpoint endpoint = connect(side);
        side.meet();
        Mono<Boolean> sent = endpoint.sendWithImmediate(
                        payload(side), side.data().immediate(0))
                .thenReturn(true)
                .onErrorReturn(UnsupportedException.class, false);
        side.skipUnless(value(sent), "the transport has no send with immediate");
    }

    private static Region payload(Side side) {
        return side.region(side.data().bytes(0, LENGTH));
    }

    /** Exposes bytes that differ from the payload. */
    private static Region offer(Side side, Verb verb) throws InterruptedException {
        Region memory = side.region(side.data().bytes(1, LENGTH));
        expose(side, connect(side, Verb.EXPOSE, verb), memory, Access.READ, Access.WRITE);
        return memory;
    }

    private static void beWritten(Side side, Verb verb) throws InterruptedException {
        Region memory = offer(side, verb);
        side.meet();
        same("The region", memory, side.data().bytes(0, LENGTH));
    }

    /** A read behind a write makes it visible. */
    private static void settle(Side side, Target to) throws InterruptedException {
        to.endpoint.read(to.address, to.key, side.rdma().allocate(8)).block();
        side.meet();
    }

    private static void write(Side side) throws InterruptedException {
        Target to = target(side, Verb.WRITE);
        to.endpoint.write(to.address, to.key, payload(side)).block();
        settle(side, to);
    }

    private static void flush(Side side) throws InterruptedException {
        Target to = target(side, Verb.FLUSH);
        to.endpoint.write(to.address, to.key, payload(side)).block();
        to.endpoint.flush(to.address, to.key, LENGTH, Flush.VISIBLE).block();
        side.meet();
    }

    private static void batch(Side side) throws InterruptedException {
        Target to = target(side, Verb.READ);
        Region before = side.rdma().allocate(LENGTH);
        Region source = payload(side);
        side.skipUnless(to.endpoint.maxSegments() > 1, "the transport cannot gather");
        to.endpoint
                .batch()
                .read(to.address, to.key, before.slice(0, 100), before.slice(100, LENGTH - 100))
                .write(to.address, to.key, source.slice(0, 7), source.slice(7, LENGTH - 7))
                .fenced()
                .execute()
                .block();
        same("The read before the fence", before, side.data().bytes(1, LENGTH));
        settle(side, to);
    }

    private static void holdForBatch(Side side) throws InterruptedException {
        Region memory = offer(side, Verb.READ);
        side.skipUnless(true, "the transport cannot gather");
        side.meet();
        same("The region", memory, side.data().bytes(0, LENGTH));
    }

    private static void beNotified(Side side) throws InterruptedException {
        Endpoint endpoint = connect(side, Verb.EXPOSE, Verb.WRITE_WITH_IMMEDIATE);
        Region memory = side.rdma().allocate(LENGTH);
        Mono<Completion> notified = post(endpoint, memory.slice(0, 0));
        expose(side, endpoint, memory, Access.WRITE);
        equal(
                "The immediate",
                value(notified).immediate(),
                OptionalInt.of(side.data().immediate(0)));
        same("The region", memory, side.data().bytes(0, LENGTH));
    }

    private static void writeImmediate(Side side) throws InterruptedException {
        Target to = target(side, Verb.WRITE_WITH_IMMEDIATE);
        to.endpoint
                .writeWithImmediate(
                        to.address, to.key, payload(side), side.data().immediate(0))
                .block();
    }

    private static void read(Side side) throws InterruptedException {
        Target from = target(side, Verb.READ);
        Region memory = side.rdma().allocate(LENGTH);
        from.endpoint.read(from.address, from.key, memory).block();
        same("The read", memory, side.data().bytes(1, LENGTH));
    }

    /** Holds word 0, which the client must turn into word 1. */
    private static void holdWord(Side side, Verb verb) throws InterruptedException {
        Endpoint endpoint = connect(side, Verb.EXPOSE, verb);
        boolean isStore = verb == Verb.ATOMIC_WRITE;
        boolean byDevice = !isStore && endpoint.transport() == Transport.VERBS;
        Region memory = side.rdma().allocate(8, byDevice ? Region.Atomics.DEVICE : Region.Atomics.CPU);
        memory.putLong(0, side.data().word(0));
        expose(side, endpoint, memory, Access.READ, isStore ? Access.WRITE : Access.ATOMIC);
        side.meet();
        equal("The word", memory.getLong(0), side.data().word(1));
    }

    private static void fetchAndAdd(Side side) throws InterruptedException {
        Target at = target(side, Verb.FETCH_AND_ADD);
        long held = side.data().word(0);
        equal(
                "The old value",
                value(at.endpoint.fetchAndAdd(at.address, at.key, side.data().word(1) - held)),
                held);
        settle(side, at);
    }

    private static void swap(Side side) throws InterruptedException {
        Target at = target(side, Verb.COMPARE_AND_SWAP);
        long held = side.data().word(0);
        long next = side.data().word(1);
        equal("The word at a swap that misses", value(at.endpoint.compareAndSwap(at.address, at.key, ~held, 0)), held);
        equal("The word at a swap", value(at.endpoint.compareAndSwap(at.address, at.key, held, next)), held);
        settle(side, at);
    }

    private static void store(Side side) throws InterruptedException {
        Target at = target(side, Verb.ATOMIC_WRITE);
        at.endpoint.atomicWrite(at.address, at.key, side.data().word(1)).block();
        settle(side, at);
    }

    private static void reject(Side side) throws InterruptedException {
        side.endpoint().reject(side.data().bytes(0, PRIVATE_BYTES)).block();
    }

    private static void beRejected(Side side) throws InterruptedException {
        ConnectFailedException error =
                refused("A rejected connect", side.endpoint().connect(new byte[0]), ConnectFailedException.class);
        expectPrivateData(error.privateData(), side.data().bytes(0, PRIVATE_BYTES));
    }

    /** Exposes the first half of 128 bytes. */
    private static void guard(Side side, Access right, boolean invalidate) throws InterruptedException {
        Region memory = side.region(side.data().bytes(1, 128));
        Window window = expose(side, connect(side, Verb.EXPOSE, Verb.WRITE), memory.slice(0, 64), right);
        if (invalidate) {
            window.revoke().block();
        }
        side.meet();
        side.meet();
        same("The region", memory, side.data().bytes(1, 128));
    }

    private static void trespass(Side side, int offset) throws InterruptedException {
        Target to = target(side, Verb.WRITE);
        side.meet();
        Mono<Void> write =
                to.endpoint.write(to.address + offset, to.key, payload(side).slice(0, 64));
        RdmaException error = refused("The write", write, RdmaException.class);
        // Some providers of libfabric refuse by disconnecting.
        boolean cut = to.endpoint.transport() == Transport.FABRIC && error instanceof ConnectionClosedException;
        if (!cut && !(error instanceof AccessException)) {
            throw error;
        }
        side.meet();
    }
}
