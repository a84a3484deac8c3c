/** A replicated log that loses nothing it has acknowledged. */
@NullMarked
package io.reactorrdma.samples.log;

import org.jspecify.annotations.NullMarked;
