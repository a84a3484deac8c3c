package io.reactorrdma.internal.transport;

/** What a transport hands to the protocol for one connection. */
public record Channel(
        ChannelContext context,
        PendingOperations operations,
        MessageChannel messages,
        RemoteMemory remoteMemory,
        Counters counters) {}
