/** Streams of bytes that stand in for TCP sockets, each on a connection. It knows nothing of Netty. */
@NullMarked
package io.reactorrdma.internal.stream;

import org.jspecify.annotations.NullMarked;
