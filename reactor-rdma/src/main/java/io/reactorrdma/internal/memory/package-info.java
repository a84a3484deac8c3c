/** Backings, registrations and pools. */
@NullMarked
package io.reactorrdma.internal.memory;

import org.jspecify.annotations.NullMarked;
