/** Both seams, and the queues of an endpoint, on a socket. */
@NullMarked
package io.reactorrdma.internal.transport.tcp;

import org.jspecify.annotations.NullMarked;
