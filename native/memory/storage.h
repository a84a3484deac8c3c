/* Files and persistent memory behind regions. All of it may block. */
#ifndef RR_STORAGE_H
#define RR_STORAGE_H

#include <stdbool.h>
#include <stdint.h>

/* Locks a file and its byte at `position`, or unlocks them. Returns -EAGAIN if either is locked. */
int rr_file_lock(int fd, int64_t position, bool locks);
void rr_file_drop_cache(int fd);
/* Returns -ENOENT if the file has been deleted. */
int rr_file_sync(int fd);

/* Maps a DAX device. Returns -ENOTSUP on a processor whose caches we cannot write back. */
int rr_pmem_map(const char *path, uint64_t length, void **out);
/* Writes a range back from the processor's caches, and waits for that. */
void rr_pmem_persist(const uint8_t *address, uint64_t length);

#endif
