/** What runs in the two processes of a contestant. */
@NullMarked
package io.reactorrdma.bench.worker;

import org.jspecify.annotations.NullMarked;
