/** A WebFlux service in front of a key-value store in another process. */
@NullMarked
package io.reactorrdma.samples.gateway;

import org.jspecify.annotations.NullMarked;
