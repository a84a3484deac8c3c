/** Pure codecs. docs/wire-protocol.md describes the bytes. */
@NullMarked
package io.reactorrdma.internal.wire;

import org.jspecify.annotations.NullMarked;
