/** A file sent between two processes by one-sided operations. */
@NullMarked
package io.reactorrdma.samples.demo;

import org.jspecify.annotations.NullMarked;
