/* The pages behind regions and buffers. */
#ifndef RR_MEMORY_H
#define RR_MEMORY_H

#include "rr_transport.h"

#include <sys/mman.h>

/* Headers from before Linux 5.14 lack these. */
#ifndef MADV_POPULATE_READ
#define MADV_POPULATE_READ 22
#define MADV_POPULATE_WRITE 23
#endif

/* Returns a memfd of `length` bytes that nobody can resize, so that no mapping of it can fault. */
int rr_memfd_create(const char *name, uint64_t length);

/* Maps a peer's memfd, if it is sealed and holds `length` bytes: over `*out`, unless NULL. */
int rr_memfd_map(int fd, uint64_t length, void **out);

/* Maps zeroed pages and commits them. Shareable ones are backed by a memfd. */
int rr_memory_allocate(uint64_t length, bool shareable, struct rr_memory *out);

/* Frees the pages but leaves the addresses mapped, for Java buffers that still point at them. */
void rr_memory_release(const struct rr_memory *memory);

/* Puts zeros where a file was mapped, for Java buffers that still point there. */
void rr_memory_detach(void *address, uint64_t length);

#endif
