package io.reactorrdma.internal.transport.queuepair;

/** What a native endpoint is, in the order of enum rr_kind. */
public enum QueuePairType {
    RELIABLE,
    DATAGRAMS,
    RECEIVE_QUEUE,
    XRC
}
