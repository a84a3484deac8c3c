/** Short samples of one idea each, to copy from. */
@NullMarked
package io.reactorrdma.samples.basics;

import org.jspecify.annotations.NullMarked;
