/** Requests and their replies. They have credit of their own, so messages that nobody takes hold none of them up. */
@NullMarked
package io.reactorrdma.internal.protocol.call;

import org.jspecify.annotations.NullMarked;
