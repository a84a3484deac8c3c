/* Files and persistent memory behind regions. All of it may block. */
#ifndef RR_STORAGE_H
#define RR_STORAGE_H

#include <stdint.h>

/*
 * Opens or creates a file, locks it, lengthens it to `length` if it is shorter, and reads that much
 * into zeroed memory. Returns the descriptor; -EWOULDBLOCK if it is locked, -ENODEV if it is not an
 * ordinary file.
 */
int rr_file_open(const char *path, const char *folder, uint8_t *memory, uint64_t length);
/* Writes what differs in a range of the memory. No aligned word is torn by a concurrent store. */
int rr_file_write(int fd, const uint8_t *memory, uint64_t offset, uint64_t length);
int rr_file_sync(int fd);

/* Maps a DAX device. Returns -ENOTSUP on a processor whose caches we cannot write back. */
int rr_pmem_map(const char *path, uint64_t length, void **out);
/* Writes a range back from the processor's caches, and waits for that. */
void rr_pmem_persist(const uint8_t *address, uint64_t length);
/* Puts zeros where the device was, for Java buffers that still point there. */
void rr_pmem_detach(void *address, uint64_t length);

#endif
