/** The two seams under the protocol, MessageChannel and RemoteMemory, and the operations that use them. */
@NullMarked
package io.reactorrdma.internal.transport;

import org.jspecify.annotations.NullMarked;
