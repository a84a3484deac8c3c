package io.reactorrdma.connection;

import io.reactorrdma.endpoint.Address;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.internal.annotation.CheckReturnValue;
import java.util.Map;
import reactor.core.publisher.Mono;

/** A client that asks to connect. It has proved the secret, if there is one, and can neither send nor reach a thing. */
public interface ConnectRequest {
    /** Returns the client's address; on shm, its process, as in {@code shm://pid-4711}. */
    Address remoteAddress();

    Transport transport();

    Map<String, String> metadata();

    /** Returns a {@code Mono} for the hook to end with. The client is shown up to 500 bytes of the reason. */
    @CheckReturnValue
    <T> Mono<T> reject(String reason);
}
