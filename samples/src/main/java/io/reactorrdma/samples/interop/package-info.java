/** Endpoints that talk to the C programs of rdma-core and librpma. */
@NullMarked
package io.reactorrdma.samples.interop;

import org.jspecify.annotations.NullMarked;
