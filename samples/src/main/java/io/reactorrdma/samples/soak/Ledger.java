package io.reactorrdma.samples.soak;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Compares what the peers saw acknowledged with what the soak has got, and collects what went wrong. Any thread. */
final class Ledger {
    private static final int MAX_PROBLEMS = 20;

    private final Map<Long, Integer> acknowledged = new HashMap<>();
    private final Map<Long, Integer> received = new HashMap<>();
    private final List<String> problems = new ArrayList<>();
    private long closes;
    private long messages;
    private long ownCalls;
    private long kills;

    synchronized void onAcknowledged(long call, int count) {
        acknowledged.put(call, count);
    }

    synchronized void onReceived(long call, int count) {
        received.put(call, count);
    }

    synchronized void onOwnCall() {
        ownCalls++;
    }

    synchronized void onKill() {
        kills++;
    }

    synchronized void onProblem(Object what) {
        if (problems.size() < MAX_PROBLEMS) {
            problems.add(what.toString());
        }
    }

    /** While no peer runs. */
    synchronized void settle() {
        acknowledged.forEach((call, count) -> {
            if (!count.equals(received.get(call))) {
                onProblem("Call " + call + " closed after " + count + " messages, and " + received.get(call) + " came");
            }
            closes++;
            messages += count;
        });
        acknowledged.clear();
        received.clear();
    }

    synchronized boolean isCleanAndShortOf(int calls) {
        return problems.isEmpty() && ownCalls < calls;
    }

    synchronized List<String> problems() {
        return closes > 0 && ownCalls > 0 ? List.copyOf(problems) : List.of("No call was finished. " + problems);
    }

    @Override
    public synchronized String toString() {
        return kills + " kills, " + closes + " closes of " + messages + " messages checked, " + ownCalls
                + " calls made";
    }
}
