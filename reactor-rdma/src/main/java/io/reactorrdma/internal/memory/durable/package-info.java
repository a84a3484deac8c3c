/** What makes the bytes of a file or pmem region last. */
@NullMarked
package io.reactorrdma.internal.memory.durable;

import org.jspecify.annotations.NullMarked;
