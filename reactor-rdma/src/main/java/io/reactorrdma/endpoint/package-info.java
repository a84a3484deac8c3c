/** The verbs model, reactive; and addresses and capabilities, which connections have too. */
@NullMarked
package io.reactorrdma.endpoint;

import org.jspecify.annotations.NullMarked;
