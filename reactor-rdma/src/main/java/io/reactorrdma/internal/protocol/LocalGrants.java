package io.reactorrdma.internal.protocol;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.error.InvalidStateException;
import io.reactorrdma.error.LimitException;
import io.reactorrdma.internal.link.Settings;
import io.reactorrdma.internal.wire.Frames;
import io.reactorrdma.internal.wire.Texts;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The grants that we have made on one connection. */
final class LocalGrants {
    private final Map<Long, LocalGrant> announced = new HashMap<>();
    private final Set<String> names = new HashSet<>();
    private final int limit;
    private int count;
    private long lastId;

    LocalGrants(int limit) {
        this.limit = limit;
    }

    /** Throws unless there is room for a grant with this name. */
    void checkRoom(@Nullable String name) {
        if (count >= limit) {
            throw new LimitException("This connection has " + count + " grants. Revoke some first, or "
                    + (limit < Settings.MAX_GRANTS
                            ? "raise maxGrants on both ends."
                            : "expose one larger slice in place of many."));
        }
        if (name != null && names.contains(name)) {
            throw new InvalidStateException("\"" + Texts.printable(name)
                    + "\" is exposed on this connection already. Revoke that grant first, or choose another name.");
        }
    }

    void add(@Nullable String name) {
        count++;
        if (name != null) {
            names.add(name);
        }
    }

    /** Returns the grant's id. They rise in the order in which the peer hears of them. */
    long announce(LocalGrant grant) {
        announced.put(++lastId, grant);
        return lastId;
    }

    /** Returns a grant that the peer may use, or throws. */
    LocalGrant get(long id) {
        LocalGrant grant = announced.get(id);
        Frames.require(grant != null, "it named a grant that it does not have");
        return requireNonNull(grant);
    }

    void freeName(String name) {
        names.remove(name);
    }

    void unannounce(long id) {
        announced.remove(id);
    }

    void remove() {
        count--;
    }
}
