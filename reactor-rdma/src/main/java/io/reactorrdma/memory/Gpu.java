package io.reactorrdma.memory;

/** The runtime that a GPU's memory came from. */
public enum Gpu {
    CUDA,
    ROCM,
    LEVEL_ZERO
}
