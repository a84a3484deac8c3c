package io.reactorrdma.it.suites;

import io.reactorrdma.it.support.Prerequisites;

/**
 * How one test ended.
 *
 * @param details the stack trace of a failure, or the reason for a skip
 */
record Verdict(String className, String name, double seconds, Status status, String details) {
    enum Status {
        PASSED,
        FAILED,
        SKIPPED
    }

    /** Returns a failure of a suite as a whole. */
    static Verdict failure(String name, String details) {
        return new Verdict("suite", name, 0, Status.FAILED, details);
    }

    String simpleClassName() {
        return className.substring(className.lastIndexOf('.') + 1);
    }

    /** Returns CLASS#METHOD, without the parameters and the number of the case. */
    String method() {
        return className + "#" + name.replaceFirst("(?s)\\(.*", "");
    }

    boolean counts() {
        return status != Status.SKIPPED || isSkippedForThisMachine();
    }

    /** Returns whether another machine would have run it. */
    boolean isSkippedForThisMachine() {
        return status == Status.SKIPPED && details.contains(Prerequisites.LACKING);
    }
}
