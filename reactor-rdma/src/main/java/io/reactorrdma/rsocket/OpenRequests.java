package io.reactorrdma.rsocket;

import static java.util.Objects.requireNonNull;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;

/** The requests of both ends that have not ended. Any thread. */
final class OpenRequests {
    /** Ours, each with whether the peer may have got it. */
    private final Map<Integer, Boolean> ours = new HashMap<>();

    /** The peer's, each with whether it wants just one answer. */
    private final Map<Integer, Boolean> theirs = new HashMap<>();

    private final Sinks.Empty<Void> answered = Sinks.empty();
    private boolean refusing;

    synchronized void onAsked(int streamId) {
        ours.put(streamId, true);
    }

    synchronized void onNeverSent(int streamId) {
        ours.replace(streamId, false);
    }

    synchronized boolean isOurs(int streamId) {
        return ours.containsKey(streamId);
    }

    /** Returns ours, which have all ended with this. */
    synchronized Map<Integer, Boolean> takeOurs() {
        Map<Integer, Boolean> all = Map.copyOf(ours);
        ours.clear();
        return all;
    }

    /** Returns whether a request of the peer's is taken on. */
    synchronized boolean accept(int streamId, boolean wantsOneAnswer) {
        if (!refusing) {
            theirs.put(streamId, wantsOneAnswer);
        }
        return !refusing;
    }

    /** Nothing more will come to us on this stream. */
    synchronized void onInputEnded(int streamId) {
        ours.remove(streamId);
    }

    /** Nothing more will be sent on this stream. */
    void onOutputEnded(int streamId) {
        boolean last;
        synchronized (this) {
            last = theirs.remove(streamId) != null && refusing && theirs.isEmpty();
        }
        if (last) {
            answered.tryEmitEmpty();
        }
    }

    /** Takes on no more, and completes when those that were are answered. */
    synchronized Mono<Void> finish() {
        refusing = true;
        return theirs.isEmpty() ? Mono.empty() : answered.asMono();
    }

    /** Returns the peer's streams and channels, which may never end. */
    synchronized List<Integer> theirStreams() {
        return theirs.keySet().stream()
                .filter(id -> !requireNonNull(theirs.get(id)))
                .toList();
    }
}
