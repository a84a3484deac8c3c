package io.reactorrdma.it.cards;

import static io.reactorrdma.it.support.Checks.await;
import static io.reactorrdma.it.support.Checks.bytesOf;
import static io.reactorrdma.it.support.Checks.pattern;

import io.reactorrdma.connection.Message;
import io.reactorrdma.connection.RemoteRegion;
import io.reactorrdma.it.support.Checks;
import io.reactorrdma.it.support.ConnectionFixture;
import io.reactorrdma.it.support.Setup;
import io.reactorrdma.memory.Access;
import io.reactorrdma.memory.Region;
import java.util.List;

/** Several connections that each register one region, where there is room to lock it only once or twice. */
final class ShortOfMemory {
    private static final int LENGTH = 3 << 20;

    private ShortOfMemory() {}

    public static void main(String[] arguments) {
        try (ConnectionFixture fixture = new ConnectionFixture(Setup.ONE_POLLER)) {
            Region target = fixture.region(fixture.serverSide, LENGTH);
            Region source = fixture.region(fixture.clientSide, LENGTH);
            for (int i = 0; i < 3; i++) {
                source.put(0, pattern(i, 100_000));
                ConnectionFixture.Pair pair = fixture.pair();
                RemoteRegion remote = fixture.share(pair, target, Access.WRITE).remote();
                await(remote.write(0, source.slice(0, 100_000))
                        .then(pair.client().send(Message.of(source.slice(0, 50_000)))));
                Checks.assertSame(
                        await(pair.server().receive().next()).asByteArray(), bytesOf(source.slice(0, 50_000)));
                Checks.assertSame(bytesOf(target.slice(0, 100_000)), pattern(i, 100_000));
            }
            for (String method : List.of("native", "supplied")) {
                System.out.println(
                        method + " " + fixture.meter("rdma.operations", "operation", "write", "method", method));
            }
        }
    }
}
