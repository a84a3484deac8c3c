/** Messages and tags. */
@NullMarked
package io.reactorrdma.internal.protocol.message;

import org.jspecify.annotations.NullMarked;
