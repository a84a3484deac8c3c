package io.reactorrdma.it.faults;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.reactorrdma.Rdma;
import io.reactorrdma.it.support.Checks;
import io.reactorrdma.it.support.TestTransport;
import io.reactorrdma.testing.Unhurried;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;

/**
 * An echo server whose own code fills the heap for a moment at each line of input. It ends at an empty one. It takes
 * its receive window.
 */
final class Starving {
    private static Object[] hoard;

    private Starving() {}

    public static void main(String[] arguments) throws IOException, InterruptedException {
        Rdma rdma = Rdma.builder().build();
        System.out.println(Checks.await(Unhurried.server(rdma)
                        .receiveWindow(Integer.parseInt(arguments[0]))
                        .handle(c -> c.send(c.receive()))
                        .bind(TestTransport.freeAddress()))
                .address());
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, UTF_8));
        for (String millis = input.readLine(); !millis.isEmpty(); millis = input.readLine()) {
            starve(Long.parseLong(millis));
            System.out.println("RECOVERED");
        }
        Checks.eventually(
                "every connection has ended",
                () -> rdma.status().connections().values().stream().allMatch(count -> count == 0));
        rdma.dispose();
        Checks.await(rdma.onDispose());
        System.out.println("ENDED");
    }

    private static void starve(long millis) throws InterruptedException {
        Thread.sleep(0); // Linking this call takes heap.
        for (int size = 1 << 16; size > 0; ) {
            try {
                Object[] more = new Object[size];
                more[0] = hoard;
                hoard = more;
            } catch (OutOfMemoryError full) {
                size /= 4;
            }
        }
        Thread.sleep(millis);
        hoard = null;
    }
}
