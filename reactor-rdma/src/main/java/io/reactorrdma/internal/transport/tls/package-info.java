/** TLS around any message channel. */
@NullMarked
package io.reactorrdma.internal.transport.tls;

import org.jspecify.annotations.NullMarked;
