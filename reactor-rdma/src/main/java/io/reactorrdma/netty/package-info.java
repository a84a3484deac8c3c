/**
 * A transport for Netty 4.2, and so for gRPC and Reactor Netty. Start at {@link
 * io.reactorrdma.netty.RdmaEventLoopGroup}.
 */
@NullMarked
package io.reactorrdma.netty;

import org.jspecify.annotations.NullMarked;
