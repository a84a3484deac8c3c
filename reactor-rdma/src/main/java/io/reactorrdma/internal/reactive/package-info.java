/** The Monos and Fluxes of the public API. */
@NullMarked
package io.reactorrdma.internal.reactive;

import org.jspecify.annotations.NullMarked;
