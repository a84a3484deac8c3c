/** The Reactor faces that endpoints and connections share. */
@NullMarked
package io.reactorrdma.internal.reactive;

import org.jspecify.annotations.NullMarked;
