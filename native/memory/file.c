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

int rr_file_open(const char *path, const char *folder, uint8_t *memory, uint64_t length) {
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, 0666);
    if (fd < 0) {
        return errno == EISDIR ? -ENODEV : -errno;
    }
    int error = prepare(fd, folder, memory, length);
    if (error) {
        close(fd);
    }
    return error ? error : fd;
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

/* Nobody knows which pages a device has written, and comparing costs far less than writing. */
static int write_changes(int fd, const uint8_t *now, uint8_t *before, uint64_t length,
                         uint64_t offset) {
    int64_t known = read_fully(fd, before, length, offset);
    if (known < 0) {
        return (int)known;
    }
    uint64_t from = 0; /* where the run of changed blocks began */
    int error = 0;
    for (uint64_t at = 0, end = 0; at < length && !error; at = end) {
        end = least(length, at + BLOCK - (offset + at) % BLOCK);
        if (end <= (uint64_t)known && memcmp(&now[at], &before[at], end - at) == 0) {
            error = write_fully(fd, &now[from], at - from, offset + from);
            from = end;
        }
    }
    return error ? error : write_fully(fd, &now[from], length - from, offset + from);
}

int rr_file_write(int fd, const uint8_t *memory, uint64_t offset, uint64_t length) {
    uint64_t room = least(length, CHUNK);
    uint8_t *buffers = malloc(2 * room + 1);
    int error = buffers ? 0 : -ENOMEM;
    for (uint64_t at = offset, end = offset + length; at < end && !error;) {
        uint64_t part = least(end - at, CHUNK - at % CHUNK);
        snapshot(buffers, &memory[at], part);
        error = write_changes(fd, buffers, &buffers[room], part, at);
        at += part;
    }
    free(buffers);
    return error;
}

int rr_file_sync(int fd) {
    struct stat status;
    if (fdatasync(fd) != 0 || fstat(fd, &status) != 0) {
        return -errno;
    }
    /* What is synced to a deleted file is lost all the same. */
    return status.st_nlink > 0 ? 0 : -ENOENT;
}
