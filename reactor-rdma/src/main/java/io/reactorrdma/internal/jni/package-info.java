/** The loader, the native methods and the layouts of the shared records. */
@NullMarked
package io.reactorrdma.internal.jni;

import org.jspecify.annotations.NullMarked;
