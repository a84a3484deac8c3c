package io.reactorrdma.internal.endpoint;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.reactorrdma.endpoint.Address;
import io.reactorrdma.error.InvalidArgumentException;
import io.reactorrdma.error.LimitException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.bootstrap.AddressResolver;
import io.reactorrdma.internal.bootstrap.NameResolver;
import io.reactorrdma.internal.jni.Errno;
import io.reactorrdma.internal.jni.Natives;
import io.reactorrdma.internal.loop.ScheduledTask;
import io.reactorrdma.internal.transport.ChannelContext;
import io.reactorrdma.internal.transport.queuepair.NativeErrors;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.LongConsumer;

/** Finds the handles of a datagram endpoint's peers. Poller only. */
final class DatagramPeerFinder {
    private final ChannelContext context;
    private final AddressResolver resolver;
    private final long endpoint;
    private final Duration limit;
    private final Map<Long, Search> searches = new HashMap<>();
    private long lastTicket;

    private record Search(Address address, ScheduledTask timeout, LongConsumer found, Consumer<RdmaException> failed) {}

    DatagramPeerFinder(ChannelContext context, AddressResolver resolver, long endpoint, Duration limit) {
        this.context = context;
        this.resolver = resolver;
        this.endpoint = endpoint;
        this.limit = limit;
    }

    /** Gives the handle of the peer at an address to {@code found}. A failure may come on another thread. */
    void find(Address address, LongConsumer found, Consumer<RdmaException> failed) {
        if (!address.scheme().equals(context.peer().scheme())) {
            throw new InvalidArgumentException(
                    address + " is on another transport than " + context.peer() + ". Give one with the same scheme.");
        }
        resolver.resolve(
                context.loop(),
                address,
                hosts -> NameResolver.toDial(hosts.get(0)).getHostAddress().getBytes(UTF_8),
                host -> ask(address, host, found, failed),
                failed);
    }

    private void ask(Address address, byte[] host, LongConsumer found, Consumer<RdmaException> failed) {
        context.checkAlive();
        long ticket = ++lastTicket;

        ScheduledTask timeout = context.schedule(limit, () -> end(ticket, Errno.ETIMEDOUT));
        searches.put(ticket, new Search(address, timeout, found, failed));
        long result = Natives.peerFind(endpoint, host, address.port(), ticket, (int) limit.toMillis());
        if (result != 0) {
            end(ticket, result);
        }
    }

    /** Takes the data of the event that ends a search. */
    void onPeer(byte[] data) {
        ByteBuffer outcome = ByteBuffer.wrap(data).order(ByteOrder.nativeOrder());
        end(outcome.getLong(0), outcome.getLong(Long.BYTES));
    }

    private void end(long ticket, long result) {
        Search search = searches.remove(ticket);
        if (search == null) {
            return;
        }
        search.timeout.cancel();
        if (result > 0) {
            search.found.accept(result);
        } else {
            search.failed.accept(result == Errno.ENOSPC ? tooMany() : NativeErrors.ofConnect(search.address, result));
        }
    }

    private static LimitException tooMany() {
        return new LimitException("A datagram endpoint knows at most 65,536 peers, and seeks 1,024 at once.");
    }

    /** Returns the handle of whoever sent a datagram, from its completion's source and its header. */
    long senderOf(long source, byte[] header) {
        long result = Natives.peerOfSender(endpoint, source, header);
        if (result == Errno.ENOSPC) {
            throw tooMany();
        }
        return Errno.check(result, "find the way back to a datagram's sender");
    }

    void onClosed() {
        List.copyOf(searches.keySet()).forEach(ticket -> end(ticket, Errno.ECANCELED));
    }
}
