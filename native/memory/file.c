/*
 * A device cannot write to a mapped file, and a full disk under one kills the process. So a file
 * region is ordinary memory that is written back.
 */
#include "storage.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define BLOCK 4096U
#define CHUNK (256U << 10)
#define WORD sizeof(uint64_t)

struct rr_file {
    int fd;
    const uint8_t *memory;
    /* The memory as it was last read or written back. Nobody knows which bytes a device has
     * written since, so comparing with this is the only way to tell. */
    uint8_t *settled;
};

static uint64_t least(uint64_t a, uint64_t b) { return a < b ? a : b; }

/* Returns the bytes read, which are fewer only at the end of the file. */
static int64_t read_fully(int fd, uint8_t *bytes, uint64_t length, uint64_t offset) {
    uint64_t done = 0;
    while (done < length) {
        ssize_t count = pread(fd, &bytes[done], length - done, (off_t)(offset + done));
        if (count == 0) {
            break;
        }
        if (count < 0 && errno != EINTR) {
            return -errno;
        }
        done += count > 0 ? count : 0;
    }
    return (int64_t)done;
}

static int write_fully(int fd, const uint8_t *bytes, uint64_t length, uint64_t offset) {
    for (uint64_t done = 0; done < length;) {
        ssize_t count = pwrite(fd, &bytes[done], length - done, (off_t)(offset + done));
        if (count == 0 || (count < 0 && errno != EINTR)) {
            return count == 0 ? -EIO : -errno;
        }
        done += count > 0 ? count : 0;
    }
    return 0;
}

static int sync_folder(const char *folder) {
    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    /* Some file systems cannot sync a folder, and need not. */
    int error = fd < 0 || (fsync(fd) != 0 && errno != EINVAL) ? -errno : 0;
    if (fd >= 0) {
        close(fd);
    }
    return error;
}

static int prepare(int fd, const char *folder, uint8_t *memory, uint64_t length) {
    struct stat status;
    if (flock(fd, LOCK_EX | LOCK_NB) != 0 || fstat(fd, &status) != 0) {
        return -errno;
    }
    if (!S_ISREG(status.st_mode)) {
        return -ENODEV;
    }
    if (((uint64_t)status.st_size < length && ftruncate(fd, (off_t)length) != 0) ||
        fsync(fd) != 0) {
        return -errno;
    }
    /* After a sync has failed, the cache can hold bytes that the disk does not. */
    (void)posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
    int64_t count = read_fully(fd, memory, least(length, status.st_size), 0);
    return count < 0 ? (int)count : sync_folder(folder);
}

/* A block of zeros is left as it is, and so takes no memory. */
static void settle_first(uint8_t *settled, const uint8_t *memory, uint64_t length) {
    static const uint8_t zeros[BLOCK];
    for (uint64_t at = 0; at < length; at += BLOCK) {
        uint64_t part = least(length - at, BLOCK);
        if (memcmp(&memory[at], zeros, part) != 0) {
            memcpy(&settled[at], &memory[at], part);
        }
    }
}

int rr_file_open(const char *path, const char *folder, uint8_t *memory, uint64_t length,
                 struct rr_file **out) {
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, 0666);
    if (fd < 0) {
        return errno == EISDIR ? -ENODEV : -errno;
    }
    struct rr_file *file = malloc(sizeof *file);
    if (!file) {
        close(fd);
        return -ENOMEM;
    }
    *file = (struct rr_file){.fd = fd, .memory = memory, .settled = calloc(length + 1, 1)};
    int error = file->settled ? prepare(fd, folder, memory, length) : -ENOMEM;
    if (error) {
        rr_file_close(file);
        return error;
    }
    settle_first(file->settled, memory, length);
    *out = file;
    return 0;
}

void rr_file_close(struct rr_file *file) {
    /* Closing alone would leave it locked while a child between fork and exec holds a copy. */
    (void)flock(file->fd, LOCK_UN);
    close(file->fd);
    free(file->settled);
    free(file);
}

/* The kernel's copy may go byte by byte, and so catch half of an atomic write. */
static void snapshot(uint8_t *copy, const uint8_t *memory, uint64_t length) {
    uint64_t at = least(length, -(uintptr_t)memory % WORD);
    memcpy(copy, memory, at);
    for (; at + WORD <= length; at += WORD) {
        uint64_t word = __atomic_load_n((const uint64_t *)&memory[at], __ATOMIC_RELAXED);
        memcpy(&copy[at], &word, WORD);
    }
    memcpy(&copy[at], &memory[at], length - at);
}

/* Puts the bytes that have changed over what the file has now, in one write, which tears no word.
 */
static int merge(struct rr_file *file, const uint8_t *now, uint8_t *merged, uint64_t length,
                 uint64_t offset) {
    uint8_t *settled = &file->settled[offset];
    int64_t known = read_fully(file->fd, merged, length, offset);
    if (known < 0) {
        return (int)known;
    }
    memset(&merged[known], 0, length - (uint64_t)known);
    bool shared = memcmp(merged, settled, length) != 0; /* somebody else has written here too */
    for (uint64_t at = 0; shared && at < length; at++) {
        merged[at] = now[at] == settled[at] ? merged[at] : now[at];
    }
    memcpy(settled, now, length);
    return write_fully(file->fd, shared ? merged : now, length, offset);
}

static int write_changes(struct rr_file *file, const uint8_t *now, uint8_t *room, uint64_t length,
                         uint64_t offset) {
    uint64_t from = 0; /* where the run of changed blocks began */
    int error = 0;
    for (uint64_t at = 0, end = 0; at < length && !error; at = end) {
        end = least(length, at + BLOCK - (offset + at) % BLOCK);
        if (memcmp(&now[at], &file->settled[offset + at], end - at) == 0) {
            error = merge(file, &now[from], room, at - from, offset + from);
            from = end;
        }
    }
    return error ? error : merge(file, &now[from], room, length - from, offset + from);
}

int rr_file_write(struct rr_file *file, uint64_t offset, uint64_t length) {
    uint64_t room = least(length, CHUNK);
    uint8_t *buffers = malloc(2 * room + 1);
    int error = buffers ? 0 : -ENOMEM;
    for (uint64_t at = offset, end = offset + length; at < end && !error;) {
        uint64_t part = least(end - at, CHUNK - at % CHUNK);
        snapshot(buffers, &file->memory[at], part);
        error = write_changes(file, buffers, &buffers[room], part, at);
        at += part;
    }
    free(buffers);
    return error;
}

int rr_file_sync(const struct rr_file *file) {
    struct stat status;
    if (fdatasync(file->fd) != 0 || fstat(file->fd, &status) != 0) {
        return -errno;
    }
    /* What is synced to a deleted file is lost all the same. */
    return status.st_nlink > 0 ? 0 : -ENOENT;
}
