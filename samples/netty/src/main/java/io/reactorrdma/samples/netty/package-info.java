/** A gRPC service and an HTTP endpoint on the Netty transport. */
@NullMarked
package io.reactorrdma.samples.netty;

import org.jspecify.annotations.NullMarked;
