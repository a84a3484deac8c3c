package io.reactorrdma.rsocket;

import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;

/** The requests of both ends that have not ended. Any thread. */
final class OpenRequests {
    /** Ours, each with whether the peer may have got it. */
    private final Map<Integer, Boolean> ours = new HashMap<>();

    /** The peer's that want one answer. Streams and channels may never end, so a close does not wait for them. */
    private final Set<Integer> unanswered = new HashSet<>();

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
        if (wantsOneAnswer && !refusing) {
            unanswered.add(streamId);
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
            last = unanswered.remove(streamId) && refusing && unanswered.isEmpty();
        }
        if (last) {
            answered.tryEmitEmpty();
        }
    }

    /** Takes on no more, and completes when those that were are answered. */
    synchronized Mono<Void> finish() {
        refusing = true;
        return unanswered.isEmpty() ? Mono.empty() : answered.asMono();
    }
}
