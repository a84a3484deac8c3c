package io.reactorrdma.memory;

import io.reactorrdma.internal.annotation.Incubating;

/** The runtime that a GPU's memory came from. <b>Incubating:</b> any release may change it. */
@Incubating
public enum Gpu {
    CUDA,
    ROCM,
    LEVEL_ZERO
}
