package io.reactorrdma.internal.protocol;

import io.reactorrdma.internal.link.Link;
import io.reactorrdma.internal.poller.Timers;
import io.reactorrdma.internal.wire.Frames;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** Gives back the large receives of a connection that has gone quiet. Only the peer can use them up, so it is asked. */
final class Shrinking {
    private static final Duration QUIET = Duration.ofSeconds(2);

    private final Link link;
    private final Receives receives;
    private final Landing landing;
    private final ControlQueue control;
    private Timers.@Nullable Timer timer;
    private boolean busy;

    Shrinking(Link link, Receives receives, Landing landing, ControlQueue control) {
        this.landing = landing;
        this.link = link;
        this.receives = receives;
        this.control = control;
    }

    /** The peer has filled more than a small receive, or would have. */
    void onBusy() {
        busy = true;
        if (timer == null) {
            receives.setGrowing(true);
            check();
        }
    }

    private void check() {
        busy |= landing.isOnItsWay();
        timer = busy ? link.poller().timers().after(QUIET, this::check) : null;
        if (!busy) {
            receives.setGrowing(false);
            landing.withdraw();
            control.add(Frames.SPEND_CREDITS, 0);
        }
        busy = false;
    }

    void close() {
        if (timer != null) {
            timer.cancel();
        }
    }
}
