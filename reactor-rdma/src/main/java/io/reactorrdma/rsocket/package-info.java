/** RSocket transports on a {@code Connection}. They need {@code io.rsocket:rsocket-core}. */
@NullMarked
package io.reactorrdma.rsocket;

import org.jspecify.annotations.NullMarked;
