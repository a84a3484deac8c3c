/** Gathers what the info API tells. */
@NullMarked
package io.reactorrdma.internal.info;

import org.jspecify.annotations.NullMarked;
