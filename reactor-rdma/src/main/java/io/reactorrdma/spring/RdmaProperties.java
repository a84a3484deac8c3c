package io.reactorrdma.spring;

import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;
import org.springframework.util.unit.DataSize;

/**
 * The properties under {@code rdma}.
 *
 * @param enabled Whether to configure reactor-rdma.
 * @param name Name in the threads and in the "name" tag of the meters.
 * @param pollers Number of poller threads. The default is one, and for Netty one for each CPU and at least four.
 * @param spinTime How long an idle poller spins before it sleeps.
 * @param latencyHistograms Whether to publish a histogram of each operation's latency.
 * @param secret Secret of at least 16 bytes that clients and servers prove to each other.
 * @param receiveWindow How much a connection holds for want of demand before its peer must wait.
 * @param connectTimeout How long connecting may take.
 * @param heartbeatTimeout How long a silent peer has to show a sign of life. Zero never asks.
 * @param trafficClass Traffic class on verbs: four times the DSCP.
 * @param ackTimeout How long a verbs device waits for an acknowledgement before it sends again.
 * @param sourceAddress IP address that clients connect from on verbs.
 * @param maxPollerLag How long a poller may be blocked before the health is DOWN.
 * @param ssl TLS.
 * @param requester The Requester bean.
 * @param netty The transport of Reactor Netty.
 * @param rsocket The RSocket server.
 */
@ConfigurationProperties("rdma")
record RdmaProperties(
        @DefaultValue("true") boolean enabled,
        @DefaultValue("rdma") String name,
        @Nullable Integer pollers,
        @DefaultValue("100us") Duration spinTime,
        @DefaultValue("false") boolean latencyHistograms,
        @Nullable String secret,
        @DefaultValue("1MB") DataSize receiveWindow,
        @DefaultValue("10s") Duration connectTimeout,
        @DefaultValue("15s") Duration heartbeatTimeout,
        @Nullable Integer trafficClass,
        @Nullable Duration ackTimeout,
        @Nullable String sourceAddress,
        @DefaultValue("5s") Duration maxPollerLag,
        @DefaultValue Ssl ssl,
        @DefaultValue Requesting requester,
        @DefaultValue Netty netty,
        @DefaultValue Rsocket rsocket) {
    /**
     * The properties under {@code rdma.ssl}.
     *
     * @param bundle Name of the SSL bundle with which clients and servers use TLS 1.3.
     * @param serverName Name that a server's certificate must have, if not the host of its address.
     * @param requireClientCertificate Whether servers refuse a client that has no trusted certificate.
     * @param trustFabric Whether a connection on an RDMA card may go on in plaintext after the handshake.
     */
    record Ssl(
            @Nullable String bundle,
            @Nullable String serverName,
            @DefaultValue("false") boolean requireClientCertificate,
            @DefaultValue("false") boolean trustFabric) {}

    /**
     * The properties under {@code rdma.requester}.
     *
     * @param addresses Addresses of the servers that the Requester bean asks, such as rdma://10.0.0.1:7000.
     */
    record Requesting(@DefaultValue List<String> addresses) {}

    /**
     * The properties under {@code rdma.netty}.
     *
     * @param enabled Whether the WebFlux server and the WebClient use shared memory and RDMA cards where they can.
     */
    record Netty(@DefaultValue("false") boolean enabled) {}

    /**
     * The properties under {@code rdma.rsocket}.
     *
     * @param address Address to serve the message-mapping controllers on, such as rdma://10.0.0.1:7000.
     * @param shutdownTimeout How long a shutdown waits for connections to close, and then again for fire-and-forget
     *     work.
     */
    record Rsocket(
            @Nullable String address, @DefaultValue("10s") Duration shutdownTimeout) {}

    /** Leaves out the secret. */
    @Override
    public String toString() {
        return "RdmaProperties[" + name + "]";
    }
}
