package io.reactorrdma.internal.transport.tls;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.endpoint.Address;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.error.InvalidArgumentException;
import io.reactorrdma.internal.transport.Addresses;
import java.util.List;
import java.util.regex.Pattern;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLParameters;
import org.jspecify.annotations.Nullable;

/**
 * What a client or a server has been told of TLS.
 *
 * @param context null for no TLS
 * @param serverName the name that a client checks, in place of its address's host
 */
public record TlsSettings(
        @Nullable SSLContext context,
        @Nullable String serverName,
        boolean needsClientCertificate,
        boolean trustsFabric) {
    public static final TlsSettings NONE = new TlsSettings(null, null, false, false);

    private static final String PROTOCOL = "TLSv1.3";
    private static final Pattern NAME =
            Pattern.compile("[\\p{Alnum}.-]{1,253}|(\\p{XDigit}{0,4}:){2,7}[\\p{XDigit}.]{0,15}");

    public TlsSettings with(SSLContext value) {
        requireNonNull(value, "context");
        try {
            if (!List.of(value.getDefaultSSLParameters().getProtocols()).contains(PROTOCOL)) {
                throw new InvalidArgumentException(
                        "This SSLContext has no TLS 1.3. Make it with SSLContext.getInstance(\"TLS\").");
            }
        } catch (IllegalStateException | UnsupportedOperationException e) {
            throw new InvalidArgumentException(
                    "This SSLContext has no keys and trusts nobody yet. Call its init first.");
        }
        return new TlsSettings(value, serverName, needsClientCertificate, trustsFabric);
    }

    public TlsSettings withServerName(String value) {
        String name = value.strip().replaceAll("^\\[|]$", "");
        if (!NAME.matcher(name).matches()) {
            throw new InvalidArgumentException(
                    "serverName is a host name or an IP address, with no scheme, port or underscore.");
        }
        return new TlsSettings(context, name, needsClientCertificate, trustsFabric);
    }

    public TlsSettings needingClientCertificate() {
        return new TlsSettings(context, serverName, true, trustsFabric);
    }

    public TlsSettings trustingFabric() {
        return new TlsSettings(context, serverName, needsClientCertificate, true);
    }

    public boolean isOn() {
        return context != null;
    }

    /** Throws if these promise a check that nothing would make. */
    public void check() {
        if (!isOn() && (serverName != null || needsClientCertificate)) {
            throw new InvalidArgumentException(
                    (serverName != null ? "serverName" : "requireClientCertificate") + " needs TLS. Call secure too.");
        }
    }

    /** Returns whether this end would go on in plaintext after the handshake. */
    public boolean allowsPlaintext(Transport transport) {
        return transport == Transport.SHM || (trustsFabric && transport != Transport.TCP);
    }

    /** Says what a handshake needs: to the client of a server, or to a server for null. */
    String advice(@Nullable Address server) {
        String name = server == null
                ? ""
                : " The server's must have the name " + nameOf(server) + ", which serverName can change.";
        return "Each end that shows a certificate needs its key. The certificate must be in date,"
                + " and trusted by the other end." + name
                + (needsClientCertificate ? " A client sends none unless we trust its issuer." : "");
    }

    private String nameOf(Address server) {
        return serverName != null ? serverName : Addresses.withoutZone(server.host());
    }

    /** Returns a client's engine for a server, or a server's for null. Slow. */
    SSLEngine newEngine(@Nullable Address server) {
        SSLEngine engine = server == null
                ? requireNonNull(context).createSSLEngine()
                : requireNonNull(context).createSSLEngine(nameOf(server), server.port());
        engine.setUseClientMode(server != null);
        SSLParameters parameters = engine.getSSLParameters();
        parameters.setProtocols(new String[] {PROTOCOL});
        if (server != null) {
            parameters.setEndpointIdentificationAlgorithm("HTTPS");
        } else if (needsClientCertificate) {
            parameters.setNeedClientAuth(true);
        }
        engine.setSSLParameters(parameters);
        return engine;
    }
}
