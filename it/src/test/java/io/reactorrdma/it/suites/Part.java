package io.reactorrdma.it.suites;

/** The parts of a full run, each of which can run alone. */
enum Part {
    /** What every change must pass. */
    GATE,
    /** The other libraries, providers and setups that need no device. */
    HOST,
    /** The other runs on a verbs device, and the power cuts. */
    DEVICE,
    /** The tools, the samples and the artifacts, as users run them. */
    TOOLS
}
