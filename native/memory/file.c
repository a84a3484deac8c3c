/* What Java cannot do to a region's file. */
#include "storage.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

/* Both belong to this open file. The JDK's locks end when any descriptor of the file is closed. */
int rr_file_lock(int fd, int64_t position, bool locks) {
    struct flock byte = {.l_type = locks ? F_WRLCK : F_UNLCK, .l_start = position, .l_len = 1};
    if (flock(fd, locks ? LOCK_EX | LOCK_NB : LOCK_UN) != 0) {
        return -errno;
    }
    return fcntl(fd, F_OFD_SETLK, &byte) != 0 && errno == EAGAIN ? -EAGAIN : 0;
}

void rr_file_drop_cache(int fd) { (void)posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED); }

int rr_file_read_cached(int fd, int64_t position, void *target, int length) {
    struct iovec part = {.iov_base = target, .iov_len = length};
    ssize_t count = preadv2(fd, &part, 1, position, RWF_NOWAIT);
    return count < 0 ? -errno : (int)count;
}

int rr_file_sync(int fd) {
    struct stat status;
    if (fdatasync(fd) != 0 || fstat(fd, &status) != 0) {
        return -errno;
    }
    return status.st_nlink > 0 ? 0 : -ENOENT;
}
