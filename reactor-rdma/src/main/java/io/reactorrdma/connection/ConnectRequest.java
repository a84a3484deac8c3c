package io.reactorrdma.connection;

import io.reactorrdma.endpoint.Address;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.internal.annotation.CheckReturnValue;
import java.security.cert.X509Certificate;
import java.util.List;
import java.util.Map;
import reactor.core.publisher.Mono;

/**
 * A client that asks to connect. It has passed TLS and proved the secret, where those are set, and can neither send nor
 * reach a thing.
 */
public interface ConnectRequest {
    /** Returns the client's address; on shm, its process, as in {@code shm://pid-4711}. */
    Address remoteAddress();

    /** Returns what it has come by. Behind an {@code rdma://} address, it moves to a card only once it is let in. */
    Transport transport();

    Map<String, String> metadata();

    /** Returns the certificates that the client has proved, its own first; none unless the server requires one. */
    List<X509Certificate> peerCertificates();

    /** Returns a {@code Mono} for the hook to end with. The client is shown up to 500 bytes of the reason. */
    @CheckReturnValue
    <T> Mono<T> reject(String reason);
}
