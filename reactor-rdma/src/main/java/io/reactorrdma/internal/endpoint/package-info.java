/** Endpoint over Link. */
@NullMarked
package io.reactorrdma.internal.endpoint;

import org.jspecify.annotations.NullMarked;
