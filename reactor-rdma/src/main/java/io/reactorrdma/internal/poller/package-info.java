/** The poller: its tasks, timers and dispatch by id. */
@NullMarked
package io.reactorrdma.internal.poller;

import org.jspecify.annotations.NullMarked;
