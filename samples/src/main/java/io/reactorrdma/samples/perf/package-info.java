/** Latency and throughput of one operation. */
@NullMarked
package io.reactorrdma.samples.perf;

import org.jspecify.annotations.NullMarked;
