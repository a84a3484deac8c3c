/** Resolving an address, choosing a transport, connecting, accepting, and the limits on those. */
@NullMarked
package io.reactorrdma.internal.bootstrap;

import org.jspecify.annotations.NullMarked;
