/** What the tools share. */
@NullMarked
package io.reactorrdma.samples.support;

import org.jspecify.annotations.NullMarked;
