/** What this machine can do, and what keeps it from doing more. */
@NullMarked
package io.reactorrdma.info;

import org.jspecify.annotations.NullMarked;
