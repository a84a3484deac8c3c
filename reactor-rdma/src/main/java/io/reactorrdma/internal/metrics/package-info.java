/** Meters that read the plain counters of the pollers. */
@NullMarked
package io.reactorrdma.internal.metrics;

import org.jspecify.annotations.NullMarked;
