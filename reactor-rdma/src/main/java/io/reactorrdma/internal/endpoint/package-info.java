/** Endpoints, which are bare queue pairs with no protocol. */
@NullMarked
package io.reactorrdma.internal.endpoint;

import org.jspecify.annotations.NullMarked;
