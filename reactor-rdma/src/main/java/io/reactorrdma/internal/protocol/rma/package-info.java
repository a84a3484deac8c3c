/** Grants and one-sided operations, native or emulated. */
@NullMarked
package io.reactorrdma.internal.protocol.rma;

import org.jspecify.annotations.NullMarked;
