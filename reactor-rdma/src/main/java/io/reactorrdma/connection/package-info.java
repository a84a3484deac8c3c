/** Messages, backpressure and grants, alike on every transport. */
@NullMarked
package io.reactorrdma.connection;

import org.jspecify.annotations.NullMarked;
