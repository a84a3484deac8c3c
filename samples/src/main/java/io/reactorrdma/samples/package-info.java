/** The command line. */
@NullMarked
package io.reactorrdma.samples;

import org.jspecify.annotations.NullMarked;
