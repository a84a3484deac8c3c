package io.reactorrdma.samples.soak;

import io.reactorrdma.Listener;
import io.reactorrdma.Rdma;
import io.reactorrdma.RdmaServer;
import java.io.IOException;
import reactor.core.publisher.Flux;

/**
 * A process that is there to be killed. It calls the soak again and again and prints each close that has completed,
 * and it answers the soak's own calls.
 */
final class SoakPeer {
    static final String LISTENING = "listening ";
    static final String CLOSED = "closed ";

    private SoakPeer() {}

    /** Takes an address to call, one to listen on, and the number of its first call. */
    public static void main(String[] arguments) throws IOException {
        Rdma rdma = Rdma.shared();
        Listener listener = RdmaServer.create(rdma)
                .handle(c ->
                        Traffic.answer(rdma, c).doOnError(SoakPeer::complain).then())
                .bindNow(arguments[1]);
        System.out.println(LISTENING + listener.address());
        long first = Long.parseLong(arguments[2]);
        Flux.range(0, Integer.MAX_VALUE)
                .flatMap(i -> Traffic.call(rdma, arguments[0], first + i).map(count -> (first + i) + " " + count), 2)
                .subscribe(closed -> System.out.println(CLOSED + closed), SoakPeer::complain);
        System.in.readAllBytes();
    }

    private static void complain(Throwable error) {
        System.out.println(error);
    }
}
