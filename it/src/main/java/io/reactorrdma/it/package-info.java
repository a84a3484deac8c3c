/** The tools that test and measure the library at length. */
@NullMarked
package io.reactorrdma.it;

import org.jspecify.annotations.NullMarked;
