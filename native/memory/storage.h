/* Files and persistent memory behind regions. It may block, unless it says otherwise. */
#ifndef RR_STORAGE_H
#define RR_STORAGE_H

#include <stdbool.h>
#include <stdint.h>

/* Locks a file and its byte at `position`, or unlocks them. Returns -EAGAIN if either is locked. */
int rr_file_lock(int fd, int64_t position, bool locks);
void rr_file_drop_cache(int fd);
/* Reads only what the page cache has, and so never blocks. Not every file system can. */
int rr_file_read_cached(int fd, int64_t position, void *target, int length);
/* Returns -ENOENT if the file has been deleted. */
int rr_file_sync(int fd);

/* Maps a DAX device. Returns -ENOTSUP on a processor whose caches we cannot write back. */
int rr_pmem_map(const char *path, uint64_t length, void **out);
/* Writes a range back from the processor's caches, and waits for that. */
void rr_pmem_persist(const uint8_t *address, uint64_t length);

#endif
