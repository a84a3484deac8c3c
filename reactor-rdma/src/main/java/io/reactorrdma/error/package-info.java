/** The exceptions of the library. */
@NullMarked
package io.reactorrdma.error;

import org.jspecify.annotations.NullMarked;
