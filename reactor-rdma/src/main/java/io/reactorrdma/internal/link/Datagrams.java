package io.reactorrdma.internal.link;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.reactorrdma.endpoint.Address;
import io.reactorrdma.error.InvalidArgumentException;
import io.reactorrdma.error.LimitException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.error.UnsupportedException;
import io.reactorrdma.internal.jni.Errno;
import io.reactorrdma.internal.jni.Natives;
import io.reactorrdma.internal.poller.Timers;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.LongConsumer;

/** A link for datagrams, and the finding of its peers. Poller only. */
public final class Datagrams {
    private final Station station;
    private final Link link;
    private final Map<Long, Search> searches = new HashMap<>();
    private long lastTicket;

    private record Search(Address address, Timers.Timer timeout, LongConsumer found, Consumer<RdmaException> failed) {}

    private Datagrams(Station station, Route route) {
        this.station = station;
        Settings settings = new Settings();
        link = new Link(
                station,
                route,
                route.address(),
                settings,
                new Queues.Depths(settings.queueDepth(), 0, settings.queueDepth()));
        link.create("");
        link.setPeer(route.onPort(link.queues().limits().port()).address());
    }

    /** Any thread. */
    public static void bind(
            Station station, Address address, Consumer<Datagrams> bound, Consumer<RdmaException> failed) {
        if (Choices.areOpen(address) || Route.isBuiltIn(address)) {
            throw new UnsupportedException("Datagrams need a verbs:// or a fabric:// address, not " + address + ".");
        }
        station.resolve(
                address,
                hosts -> Route.prepare(address, hosts, Kind.DATAGRAMS, true),
                route -> bound.accept(new Datagrams(station, route)),
                failed);
    }

    public Link link() {
        return link;
    }

    /** Gives the handle of the peer at an address to {@code found}. A failure may come on another thread. */
    public void find(Address address, LongConsumer found, Consumer<RdmaException> failed) {
        if (!address.scheme().equals(link.peer().scheme())) {
            throw new InvalidArgumentException(
                    address + " is on another transport than " + link.peer() + ". Give one with the same scheme.");
        }
        station.resolve(
                address,
                hosts -> Resolver.toDial(hosts.get(0)).getHostAddress().getBytes(UTF_8),
                host -> ask(address, host, found, failed),
                failed);
    }

    private void ask(Address address, byte[] host, LongConsumer found, Consumer<RdmaException> failed) {
        link.checkAlive();
        long ticket = ++lastTicket;
        Duration limit = link.settings().connectTimeout();
        Timers.Timer timeout = station.poller().timers().after(limit, () -> end(ticket, Errno.ETIMEDOUT));
        searches.put(ticket, new Search(address, timeout, found, failed));
        long result = Natives.peerFind(link.queues().endpoint(), host, address.port(), ticket, (int) limit.toMillis());
        if (result != 0) {
            end(ticket, result);
        }
    }

    /** Takes the data of the event that ends a search. */
    public void onPeer(byte[] data) {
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
            search.failed.accept(result == Errno.ENOSPC ? tooMany() : Failures.ofConnect(search.address, result));
        }
    }

    private static LimitException tooMany() {
        return new LimitException("A datagram endpoint knows at most 65,536 peers, and seeks 1,024 at once.");
    }

    /** Returns the handle of whoever sent a datagram, from its completion's source and its header. */
    public long senderOf(long source, byte[] header) {
        long result = Natives.peerOfSender(link.queues().endpoint(), source, header);
        if (result == Errno.ENOSPC) {
            throw tooMany();
        }
        return Errno.check(result, "find the way back to a datagram's sender");
    }

    public void onClosed() {
        List.copyOf(searches.keySet()).forEach(ticket -> end(ticket, Errno.ECANCELED));
    }
}
