package io.reactorrdma.it.scenarios;

import static io.reactorrdma.it.support.Checks.await;
import static io.reactorrdma.it.support.Checks.failure;

import io.reactorrdma.RdmaClient;
import io.reactorrdma.RdmaServer;
import io.reactorrdma.endpoint.Endpoint;
import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.endpoint.Window;
import io.reactorrdma.error.UnsupportedException;
import io.reactorrdma.it.support.ConnectionFixture;
import io.reactorrdma.it.support.Setup;
import io.reactorrdma.memory.Access;
import io.reactorrdma.memory.Region;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import reactor.core.publisher.Mono;

/** What rdma-core and libfabric demand of themselves. Each runs once on every transport, or checks its refusal. */
abstract class Scenario {
    static final int ROUNDS = 100;
    static final byte[] NONE = {};

    final ConnectionFixture fixture = new ConnectionFixture(Setup.TWO_POLLERS);

    record Ends(Endpoint server, Endpoint client) {}

    /** Memory of the server's, and the client's way to it. */
    record Target(Region memory, long address, long key) {}

    @AfterEach
    void checkForLeaks() {
        fixture.close();
    }

    Ends connected() {
        return connected(fixture.server(), fixture.client());
    }

    Ends connected(RdmaServer server, RdmaClient client) {
        CompletableFuture<Endpoint> accepted = new CompletableFuture<>();
        var listener = fixture.listen(server.handleEndpoint(endpoint -> endpoint.accept(NONE)
                .doOnSuccess(nothing -> accepted.complete(endpoint))
                .then(endpoint.onDispose())));
        Endpoint dialled = fixture.keep(await(client.endpoint(listener.address())));
        await(dialled.connect(NONE));
        return new Ends(await(accepted), dialled);
    }

    Region region(long length) {
        return fixture.region(fixture.serverSide, length);
    }

    Target target(Ends ends, Region memory, Access... rights) {
        Window window = await(ends.server.expose(memory, rights));
        return new Target(memory, window.address(), window.key());
    }

    Target target(Ends ends, long length) {
        return target(ends, region(length), Access.READ, Access.WRITE);
    }

    /** Returns whether the transport has a verb; if not, checks that this use of it is refused. */
    static boolean has(Ends ends, Verb verb, Mono<?> use) {
        boolean present = ends.client.capabilities().isNative(verb);
        if (!present) {
            failure(UnsupportedException.class, use);
        }
        return present;
    }
}
