/** Where a program starts: an {@link io.reactorrdma.Rdma}, and the servers and clients on it. */
@NullMarked
package io.reactorrdma;

import org.jspecify.annotations.NullMarked;
