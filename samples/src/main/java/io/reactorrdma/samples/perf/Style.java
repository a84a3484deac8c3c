package io.reactorrdma.samples.perf;

import java.util.Optional;
import reactor.core.scheduler.Scheduler;

/**
 * How a stream is sent.
 *
 * @param encodes whether each message is written anew by an encoder, or is one that was made beforehand
 * @param emitter the thread that emits, unless that is the poller
 */
public record Style(boolean encodes, Optional<Scheduler> emitter) {}
