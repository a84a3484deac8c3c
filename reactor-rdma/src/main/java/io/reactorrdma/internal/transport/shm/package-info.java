/** A message channel on two rings in shared memory, which Java reads and writes in place. */
@NullMarked
package io.reactorrdma.internal.transport.shm;

import org.jspecify.annotations.NullMarked;
