/** One native endpoint with its operations, backlogs and ordering. No Reactor types. */
@NullMarked
package io.reactorrdma.internal.link;

import org.jspecify.annotations.NullMarked;
