/** Both seams on a native queue pair, which shm, verbs and libfabric each provide. */
@NullMarked
package io.reactorrdma.internal.transport.queuepair;

import org.jspecify.annotations.NullMarked;
