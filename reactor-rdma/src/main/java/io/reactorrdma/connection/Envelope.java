package io.reactorrdma.connection;

import java.util.OptionalInt;

/** What is known of a tagged message without taking it. */
public interface Envelope {
    long tag();

    /** Returns the length in bytes. */
    int length();

    OptionalInt immediate();
}
