/** Mixed traffic for a long time, with peers that are killed. */
@NullMarked
package io.reactorrdma.it.soak;

import org.jspecify.annotations.NullMarked;
