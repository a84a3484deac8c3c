/** What tells tools about the API. */
@NullMarked
package io.reactorrdma.internal.annotation;

import org.jspecify.annotations.NullMarked;
