/** What may still be sent: the receive and send windows, and how far a close has come. */
@NullMarked
package io.reactorrdma.internal.protocol.flow;

import org.jspecify.annotations.NullMarked;
