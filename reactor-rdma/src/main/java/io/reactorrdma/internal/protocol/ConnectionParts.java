package io.reactorrdma.internal.protocol;

import io.reactorrdma.internal.loop.VoidPromise;
import io.reactorrdma.internal.protocol.call.CallHandler;
import io.reactorrdma.internal.protocol.message.OutboundMessageQueue;
import io.reactorrdma.internal.protocol.message.TagMatcher;
import io.reactorrdma.internal.protocol.rma.LocalGrantTable;
import io.reactorrdma.internal.protocol.rma.RemoteGrantTable;
import io.reactorrdma.internal.protocol.rma.RmaInitiator;
import io.reactorrdma.internal.transport.VerbSet;

/**
 * The parts of an open connection that its public face calls.
 *
 * @param nativeVerbs what this end can start natively
 * @param ended completes when the connection has ended, in whatever way
 */
public record ConnectionParts(
        OutboundMessageQueue outbound,
        TagMatcher tags,
        CallHandler calls,
        LocalGrantTable localGrants,
        RemoteGrantTable remoteGrants,
        RmaInitiator initiator,
        CloseHandshake closeHandshake,
        CloseFollower closeFollower,
        CloseReporter closeReporter,
        HandlerTracker handler,
        VerbSet nativeVerbs,
        VoidPromise ended) {}
