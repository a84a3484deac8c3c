/** Memory that operations use and that peers are given access to. */
@NullMarked
package io.reactorrdma.memory;

import org.jspecify.annotations.NullMarked;
