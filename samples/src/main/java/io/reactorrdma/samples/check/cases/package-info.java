/** The cases of the acceptance check, each written as the server's part and the client's. */
@NullMarked
package io.reactorrdma.samples.check.cases;

import org.jspecify.annotations.NullMarked;
