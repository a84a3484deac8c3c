/** Runs us and each peer in turn, and reports the ratios. */
@NullMarked
package io.reactorrdma.bench;

import org.jspecify.annotations.NullMarked;
