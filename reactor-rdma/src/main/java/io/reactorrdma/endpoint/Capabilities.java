package io.reactorrdma.endpoint;

/** What a transport does by itself. A connection emulates the rest, and an endpoint refuses it. */
public interface Capabilities {
    /**
     * Returns whether the transport performs this operation without the owner's poller. For a connection it is about
     * what this end starts, and takes both ends' devices into account. The kind of memory can still rule the native
     * form out: see docs/operations.md.
     */
    boolean isNative(Verb verb);
}
