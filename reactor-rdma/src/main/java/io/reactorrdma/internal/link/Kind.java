package io.reactorrdma.internal.link;

/** What a native endpoint is, in the order of enum rr_kind. */
public enum Kind {
    RELIABLE,
    DATAGRAMS,
    RECEIVE_QUEUE,
    XRC
}
