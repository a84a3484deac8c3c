package io.reactorrdma.it.transport;

import static io.reactorrdma.it.support.Checks.pattern;

import io.reactorrdma.Listener;
import io.reactorrdma.Rdma;
import io.reactorrdma.memory.Access;
import io.reactorrdma.memory.Region;
import io.reactorrdma.testing.Unhurried;
import java.io.IOException;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** The other process of {@link TwoProcessTest}. It lives until its input is closed, or it is killed. */
public final class Peer {
    static final int SIZE = 4 << 20;

    private Peer() {}

    /** Takes a role and an address. */
    public static void main(String[] arguments) throws IOException {
        Rdma rdma = Rdma.shared();
        Region memory = rdma.allocate(SIZE);
        if (arguments[0].equals("serve")) {
            Listener listener = Unhurried.server(rdma)
                    .handle(c -> c.expose("memory", memory, Access.values())
                            .then(c.send(c.receive().take(1)))
                            .then(c.onDispose()))
                    .bindNow(arguments[1]);
            System.out.println(listener.address());
        } else if (arguments[0].equals("hang")) {
            Listener listener = Unhurried.server(rdma)
                    .handle(c -> c.respond(
                            request -> {
                                System.out.println(request.asString());
                                return Mono.never();
                            },
                            3))
                    .bindNow(arguments[1]);
            System.out.println(listener.address());
        } else {
            memory.put(0, pattern(1, SIZE));
            Unhurried.client(rdma)
                    .connect(arguments[1])
                    .flatMap(c -> c.remoteRegion("memory"))
                    .flatMapMany(remote -> Flux.range(0, 100_000).flatMap(i -> remote.write(0, memory), 4))
                    .subscribe(null, error -> System.out.println("ended"));
        }
        System.in.readAllBytes();
    }
}
