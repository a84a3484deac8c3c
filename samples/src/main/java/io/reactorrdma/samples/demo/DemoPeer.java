package io.reactorrdma.samples.demo;

import io.reactorrdma.Listener;
import io.reactorrdma.Rdma;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Message;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.memory.Access;
import io.reactorrdma.memory.Region;
import io.reactorrdma.samples.support.Failure;
import io.reactorrdma.samples.support.Patient;
import java.io.IOException;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/** The second process of the demo. It prints its address or why it has none, and lives until its input is closed. */
@Command(name = "demo-peer", hidden = true)
public final class DemoPeer implements Callable<Integer> {
    static final String FILE = "file";
    static final String TICKETS = "tickets";
    static final int WRITTEN = 0xf11e;
    static final String LISTENING = "listening on ";
    static final String FAILED = "failed: ";

    private static final long FIRST_TICKET = 1;

    @Parameters(index = "0")
    String address = "";

    @Parameters(index = "1")
    long length;

    @Override
    public Integer call() throws IOException {
        Rdma rdma = Rdma.shared();
        try (Region file = rdma.allocate(length);
                Region tickets = rdma.allocate(Long.BYTES)) {
            tickets.putLong(0, FIRST_TICKET);
            Listener listener = Patient.server(rdma)
                    .handle(connection -> serve(connection, file, tickets).onErrorResume(error -> {
                        System.out.println(FAILED + Failure.oneLine(error));
                        return Mono.fromRunnable(connection::dispose);
                    }))
                    .bindNow(address);
            System.out.println(LISTENING + listener.address());
            System.in.readAllBytes();
            return 0;
        } catch (RdmaException e) {
            System.out.println(FAILED + Failure.oneLine(e));
            return 1;
        } finally {
            rdma.dispose();
        }
    }

    private static Mono<Void> serve(Connection connection, Region file, Region tickets) {
        Mono<Message> digest = connection
                .notifications()
                .filter(immediate -> immediate == WRITTEN)
                .next()
                .publishOn(Schedulers.boundedElastic()) // hashing would hold up the poller
                .map(written -> Message.of(FileBytes.sha256(file)));
        return connection
                .expose(FILE, file, Access.READ, Access.WRITE)
                .then(connection.expose(TICKETS, tickets, Access.ATOMIC))
                .then(connection.send(digest.concatWith(connection.receive())));
    }
}
