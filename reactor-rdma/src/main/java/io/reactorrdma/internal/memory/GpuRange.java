package io.reactorrdma.internal.memory;

import io.reactorrdma.memory.Gpu;

/** Where some memory is on a GPU. */
public record GpuRange(Gpu runtime, int number, long address, int dmaBufFd) {}
