/** The event loop and its clock, and the poller that runs one on a native thread. */
@NullMarked
package io.reactorrdma.internal.loop;

import org.jspecify.annotations.NullMarked;
