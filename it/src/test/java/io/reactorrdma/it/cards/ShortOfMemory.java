package io.reactorrdma.it.cards;

import static io.reactorrdma.it.support.Checks.await;
import static io.reactorrdma.it.support.Checks.bytesOf;
import static io.reactorrdma.it.support.Checks.pattern;

import io.reactorrdma.connection.Message;
import io.reactorrdma.connection.RemoteRegion;
import io.reactorrdma.it.support.Checks;
import io.reactorrdma.it.support.Rig;
import io.reactorrdma.it.support.Setup;
import io.reactorrdma.memory.Access;
import io.reactorrdma.memory.Region;
import java.util.List;

/** Several connections that each register one region, where there is room to lock it only once or twice. */
final class ShortOfMemory {
    private static final int LENGTH = 3 << 20;

    private ShortOfMemory() {}

    public static void main(String[] arguments) {
        try (Rig rig = new Rig(Setup.ONE_POLLER)) {
            Region target = rig.region(rig.serverSide, LENGTH);
            Region source = rig.region(rig.clientSide, LENGTH);
            for (int i = 0; i < 3; i++) {
                source.put(0, pattern(i, 100_000));
                Rig.Pair pair = rig.pair();
                RemoteRegion remote = rig.share(pair, target, Access.WRITE).remote();
                await(remote.write(0, source.slice(0, 100_000))
                        .then(pair.client().send(Message.of(source.slice(0, 50_000)))));
                Checks.assertSame(
                        await(pair.server().receive().next()).asByteArray(), bytesOf(source.slice(0, 50_000)));
                Checks.assertSame(bytesOf(target.slice(0, 100_000)), pattern(i, 100_000));
            }
            for (String method : List.of("native", "supplied")) {
                System.out.println(method + " " + rig.meter("rdma.operations", "operation", "write", "method", method));
            }
        }
    }
}
