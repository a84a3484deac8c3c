/* Files and persistent memory behind regions. All of it may block. */
#ifndef RR_STORAGE_H
#define RR_STORAGE_H

#include <stdint.h>

struct rr_file;

/*
 * Opens or creates a file, locks it, lengthens it to `length` if it is shorter, and reads that much
 * into zeroed memory. Returns -EWOULDBLOCK if it is locked, -ENODEV if it is not an
 * ordinary file.
 */
int rr_file_open(const char *path, const char *folder, uint8_t *memory, uint64_t length,
                 struct rr_file **out);
/* Writes what has changed in a range of the memory. No aligned word is torn by a concurrent store.
 */
int rr_file_write(struct rr_file *file, uint64_t offset, uint64_t length);
int rr_file_sync(const struct rr_file *file);
void rr_file_close(struct rr_file *file);

/* Maps a DAX device. Returns -ENOTSUP on a processor whose caches we cannot write back. */
int rr_pmem_map(const char *path, uint64_t length, void **out);
/* Writes a range back from the processor's caches, and waits for that. */
void rr_pmem_persist(const uint8_t *address, uint64_t length);
/* Puts zeros where the device was, for Java buffers that still point there. */
void rr_pmem_detach(void *address, uint64_t length);

#endif
