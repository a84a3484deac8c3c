/** The bytes on the wire: writing frames and reading them. */
@NullMarked
package io.reactorrdma.internal.protocol.codec;

import org.jspecify.annotations.NullMarked;
