package io.reactorrdma.endpoint;

import io.reactorrdma.error.InvalidArgumentException;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Where a listener is. An IPv6 host goes in brackets.
 *
 * <ul>
 *   <li>{@code rdma://host:port}, or just {@code host:port}: the best transport that joins the two ends
 *   <li>{@code tcp://host:port}
 *   <li>{@code shm://name}
 *   <li>{@code verbs://host:port}
 *   <li>{@code fabric://host:port}, which is {@code tcp} unless it names a provider
 * </ul>
 *
 * <p>{@code ?provider=NAME} after a {@code fabric} or {@code rdma} address names the libfabric provider, and
 * {@code &domain=NAME} after that one of its devices. Letter case and surrounding spaces do not matter. An address
 * prints as the string that parses to it.
 */
public final class Address {
    private static final String FORMS =
            "rdma://HOST:PORT, tcp://HOST:PORT, shm://NAME, verbs://HOST:PORT or fabric://HOST:PORT";

    private static final int MAX_PORT = 65_535;
    private static final int MAX_PROVIDER_AND_DOMAIN = 30;
    private static final int MAX_QUOTED = 100;
    private static final Pattern SCHEME =
            Pattern.compile("(?:([A-Za-z][A-Za-z0-9+.-]*)://)?(.*?)/?(?:\\?(.*))?", Pattern.DOTALL);
    private static final Pattern PROVIDER =
            Pattern.compile("provider=([a-z0-9_][a-z0-9_;-]*)(?:&domain=([a-z0-9_.-]+))?");
    private static final Pattern NAME = Pattern.compile("[A-Za-z0-9._:-]{1,64}");
    private static final Pattern HOST_AND_PORT = Pattern.compile(
            "(?:\\[([0-9A-Fa-f.]*:[0-9A-Fa-f:.]{1,44})(%[\\w.-]{1,15})?]|([\\w.-]{1,253})):([0-9]{1,9})");

    private final String scheme;
    private final String host;
    private final int port;
    private final String provider;
    private final String domain;

    private Address(String scheme, String host, int port, String provider, String domain) {
        this.scheme = scheme;
        this.host = host;
        this.port = port;
        this.provider = provider;
        this.domain = domain;
    }

    /**
     * Parses an address. Host names are not looked up here.
     *
     * @throws InvalidArgumentException if it is not one
     */
    public static Address parse(String text) {
        Matcher parts = SCHEME.matcher(text.strip());
        if (!parts.matches()
                || (parts.group(1) == null
                        && !HOST_AND_PORT.matcher(parts.group(2)).matches())) {
            throw invalid(text, "write " + FORMS + ", with an IPv6 host in brackets");
        }
        String scheme = parts.group(1) == null ? "rdma" : parts.group(1).toLowerCase(Locale.ROOT);
        String query = parts.group(3);
        if (query != null && List.of("shm", "verbs", "tcp").contains(scheme)) {
            throw invalid(text, "only fabric and rdma addresses take ?provider=NAME");
        }
        return switch (scheme) {
            case "shm" -> named(text, scheme, parts.group(2));
            case "verbs", "tcp" -> hostAndPort(text, scheme, parts.group(2), "", "");
            case "fabric", "rdma" -> withProvider(text, scheme, parts.group(2), query);
            default -> throw invalid(text, "there is no such transport; write " + FORMS);
        };
    }

    private static Address withProvider(String text, String scheme, String authority, @Nullable String query) {
        if (query == null) {
            return hostAndPort(text, scheme, authority, "", "");
        }
        Matcher parts = PROVIDER.matcher(query.toLowerCase(Locale.ROOT).replace("%3b", ";"));
        if (!parts.matches()) {
            throw invalid(text, "the only option is ?provider=NAME, such as efa, and &domain=NAME after it");
        }
        String domain = Objects.requireNonNullElse(parts.group(2), "");
        if (parts.group(1).length() + domain.length() > MAX_PROVIDER_AND_DOMAIN) {
            throw invalid(
                    text, "a provider and a domain have at most " + MAX_PROVIDER_AND_DOMAIN + " characters together");
        }
        return hostAndPort(text, scheme, authority, parts.group(1), domain);
    }

    private static Address named(String text, String scheme, String name) {
        if (!NAME.matcher(name).matches()) {
            throw invalid(text, "a shm name is 1 to 64 letters, digits, dots, colons, hyphens or underscores");
        }
        return new Address(scheme, name.toLowerCase(Locale.ROOT), 0, "", "");
    }

    private static Address hostAndPort(String text, String scheme, String authority, String provider, String domain) {
        Matcher parts = HOST_AND_PORT.matcher(authority);
        if (!parts.matches()) {
            throw invalid(text, "write " + scheme + "://HOST:PORT, with an IPv6 host in brackets");
        }
        int port = Integer.parseInt(parts.group(4));
        if (port > MAX_PORT) {
            throw invalid(text, "a port is from 0 to " + MAX_PORT);
        }
        String host = parts.group(1) != null ? parts.group(1) : parts.group(3);
        // An interface's name is the one part whose case counts.
        String zone = parts.group(2) != null ? parts.group(2) : "";
        return new Address(scheme, host.toLowerCase(Locale.ROOT) + zone, port, provider, domain);
    }

    private static InvalidArgumentException invalid(String text, String remedy) {
        String shown = text.length() > MAX_QUOTED ? text.substring(0, MAX_QUOTED) + "..." : text;
        return new InvalidArgumentException(
                "Bad address \"" + shown.replaceAll("[\\p{Cc}\\p{Zl}\\p{Zp}]", "?") + "\": " + remedy + ".");
    }

    /** Returns the part before {@code ://}, in lower case. */
    public String scheme() {
        return scheme;
    }

    /** Returns the host without brackets, or the shm name. */
    public String host() {
        return host;
    }

    /** Returns the port; 0 for shm, and to have a listener pick a free one. */
    public int port() {
        return port;
    }

    /** Returns the libfabric provider, if one was named; else it is empty. */
    public String provider() {
        return provider;
    }

    /** Returns the libfabric domain, which is a device of this host's; empty unless one was named. */
    public String domain() {
        return domain;
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Address that
                && scheme.equals(that.scheme)
                && host.equals(that.host)
                && port == that.port
                && provider.equals(that.provider)
                && domain.equals(that.domain);
    }

    @Override
    public int hashCode() {
        return Objects.hash(scheme, host, port, provider, domain);
    }

    @Override
    public String toString() {
        if (scheme.equals("shm")) {
            return scheme + "://" + host;
        }

        String query =
                provider.isEmpty() ? "" : "?provider=" + provider + (domain.isEmpty() ? "" : "&domain=" + domain);
        return scheme + "://" + (host.contains(":") ? "[" + host + "]" : host) + ":" + port + query;
    }
}
