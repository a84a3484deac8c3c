/** The handshake, the close and heartbeats, and the handler that joins all parts of a connection. */
@NullMarked
package io.reactorrdma.internal.protocol;

import org.jspecify.annotations.NullMarked;
