package io.reactorrdma.internal.loop;

import static java.util.Objects.requireNonNull;

import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * The rings of one poller that are <em>hot</em>, and so are read in every iteration. One that stays idle among many is
 * left out, and costs nothing until its peer rings the doorbell. Poller only.
 */
public final class RingSelector {
    private static final int ALWAYS_HOT = 4;
    private static final int IDLE_POLLS_BEFORE_COLD = 1024;

    private @Nullable PolledRing[] hot = new PolledRing[ALWAYS_HOT];
    private int count;

    /** Makes a ring hot, unless it is. */
    public void add(PolledRing ring) {
        if (ring.place == PolledRing.COLD) {
            if (count == hot.length) {
                hot = Arrays.copyOf(hot, 2 * count);
            }
            ring.place = count;
            ring.idlePolls = 0;
            hot[count++] = ring;
            ring.disarm();
        }
    }

    public void remove(PolledRing ring) {
        if (ring.place != PolledRing.COLD) {
            PolledRing last = at(--count);
            hot[ring.place] = last;
            last.place = ring.place;
            hot[count] = null;
            ring.place = PolledRing.COLD;
        }
    }

    private PolledRing at(int place) {
        return requireNonNull(hot[place]);
    }

    boolean isEmpty() {
        return count == 0;
    }

    /** Polls each, and returns how many had something. One that moves meanwhile may wait for the next call. */
    int poll() {
        int found = 0;
        for (int i = 0; i < count; i++) {
            PolledRing ring = at(i);
            if (ring.poll()) {
                ring.idlePolls = 0;
                found++;
            } else if (count > ALWAYS_HOT && ++ring.idlePolls > IDLE_POLLS_BEFORE_COLD && ring.arm()) {
                remove(ring);
            }
        }
        return found;
    }

    /** Returns whether the poller may sleep. {@link #disarm} follows. */
    boolean arm() {
        for (int i = count - 1; i >= 0; i--) {
            PolledRing ring = at(i);
            if (!ring.arm()) {
                return false;
            }
            if (count > ALWAYS_HOT) {
                remove(ring);
            }
        }
        return true;
    }

    void disarm() {
        for (int i = 0; i < count; i++) {
            at(i).disarm();
        }
    }
}
