/** What this machine can do. */
@NullMarked
package io.reactorrdma.samples.info;

import org.jspecify.annotations.NullMarked;
