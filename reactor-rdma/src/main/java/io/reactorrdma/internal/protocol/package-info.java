/** Connection over Link: credits, framing, grants and ending. */
@NullMarked
package io.reactorrdma.internal.protocol;

import org.jspecify.annotations.NullMarked;
