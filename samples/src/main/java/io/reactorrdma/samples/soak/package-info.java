/** Mixed traffic for a long time, with peers that are killed. */
@NullMarked
package io.reactorrdma.samples.soak;

import org.jspecify.annotations.NullMarked;
