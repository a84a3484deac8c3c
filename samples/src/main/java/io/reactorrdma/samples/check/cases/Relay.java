package io.reactorrdma.samples.check.cases;

import io.reactorrdma.endpoint.Transport;
import java.time.Duration;

/** A way to the other end that does not depend on what is being checked. */
public interface Relay {
    /** Returns how long the check waits for this case. */
    Duration timeout();

    void tell(String text);

    /** Waits for the next thing that the other end tells. */
    String hear() throws InterruptedException;

    /** Tells the report what carries this case. */
    void connected(Transport transport);

    /** Adds a line to the facts with which the report ends. */
    void report(String line);
}
