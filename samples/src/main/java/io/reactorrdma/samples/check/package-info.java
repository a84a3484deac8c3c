/** The acceptance check for a pair of machines: it starts two ends, leads them through the cases, and reports. */
@NullMarked
package io.reactorrdma.samples.check;

import org.jspecify.annotations.NullMarked;
