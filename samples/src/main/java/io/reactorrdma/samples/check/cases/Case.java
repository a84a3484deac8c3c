package io.reactorrdma.samples.check.cases;

import io.reactorrdma.Rdma;
import io.reactorrdma.endpoint.Address;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** One thing to check. Its parts block freely: the check keeps the time, and interrupts them. */
public final class Case {
    /** The first case. If it gets no connection, the others would not either. */
    public static final String CONNECT = "connect";

    private final String name;
    private final Part server;
    private final Part client;

    /** What one end does. */
    interface Part {
        void play(Side side) throws Exception;
    }

    Case(String name, Part server, Part client) {
        this.name = name;
        this.server = server;
        this.client = client;
    }

    /** For a case in which both ends do the same. */
    Case(String name, Part both) {
        this(name, both, both);
    }

    public static List<Case> all() {
        return Stream.of(
                        MessageCases.all(),
                        MemoryCases.all(),
                        EndingCases.all(),
                        RefusalCases.all(),
                        List.of(ChildProcessCase.create()),
                        EndpointCases.all(),
                        MachineCases.all())
                .flatMap(List::stream)
                .toList();
    }

    public static Case named(String name) {
        return all().stream().filter(one -> one.name.equals(name)).findFirst().orElseThrow();
    }

    public String name() {
        return name;
    }

    /**
     * Plays one end's part, and returns why it was skipped if it was. After a failure the process must end: nothing is
     * closed then, so that the other end does not report the consequences as a failure of its own.
     */
    public Optional<String> play(boolean isServer, Address address, long seed, Relay relay) throws Exception {
        Rdma rdma = Rdma.builder().build();
        Side side = new Side(rdma, isServer, address, new Data(seed), relay);
        Optional<String> skipped = Optional.empty();
        try {
            (isServer ? server : client).play(side);
        } catch (Side.Skip skip) {
            skipped = Optional.ofNullable(skip.getMessage());
        }
        side.meet();
        rdma.dispose();
        rdma.onDispose().block();
        return skipped;
    }
}
