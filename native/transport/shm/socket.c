/* The Unix socket that sets a connection up, passes descriptors, and wakes a sleeping peer. */
#include "shm.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define BACKLOG 4096
#define NOTE_HEADER offsetof(struct shm_note, data)

union passed_descriptor {
    struct cmsghdr header;
    char space[CMSG_SPACE(sizeof(int))];
};

static int fail(int fd, int error) {
    close(fd);
    return error;
}

/* Names are abstract, so nothing is left behind, and each user has a set of their own. */
static int open_socket(const char *name, struct sockaddr_un *address, socklen_t *length) {
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    size_t room = sizeof address->sun_path - 1;
    int used = snprintf(&address->sun_path[1], room, "reactor-rdma/%u/%s", geteuid(), name);
    if (used < 0 || (size_t)used >= room) {
        return -ENAMETOOLONG;
    }
    *length = offsetof(struct sockaddr_un, sun_path) + 1 + used;
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    return fd < 0 ? -errno : fd;
}

/* Anybody can bind or reach an abstract name, so each end checks who the other is. */
int shm_socket_keep_if_ours(int fd) {
    struct ucred peer;
    socklen_t length = sizeof peer;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &length) != 0 || peer.uid != geteuid()) {
        return fail(fd, -EPERM);
    }
    return fd;
}

int shm_socket_listen(const char *name) {
    struct sockaddr_un address;
    socklen_t length = 0;
    int fd = open_socket(name, &address, &length);
    if (fd >= 0 &&
        (bind(fd, (struct sockaddr *)&address, length) != 0 || listen(fd, BACKLOG) != 0)) {
        return fail(fd, -errno);
    }
    return fd;
}

int shm_socket_connect(const char *name) {
    struct sockaddr_un address;
    socklen_t length = 0;
    int fd = open_socket(name, &address, &length);
    if (fd < 0) {
        return fd;
    }
    return connect(fd, (struct sockaddr *)&address, length) == 0 ? shm_socket_keep_if_ours(fd)
                                                                 : fail(fd, -errno);
}

int shm_note_send(int socket_fd, struct shm_note *note, size_t data_length, int passed_fd) {
    note->magic = SHM_MAGIC;
    note->version = SHM_VERSION;
    struct iovec part = {.iov_base = note, .iov_len = NOTE_HEADER + data_length};
    struct msghdr message = {.msg_iov = &part, .msg_iovlen = 1};
    union passed_descriptor control;
    if (passed_fd >= 0) {
        memset(&control, 0, sizeof control);
        control.header.cmsg_level = SOL_SOCKET;
        control.header.cmsg_type = SCM_RIGHTS;
        control.header.cmsg_len = CMSG_LEN(sizeof passed_fd);
        memcpy(CMSG_DATA(&control.header), &passed_fd, sizeof passed_fd);
        message.msg_control = &control;
        message.msg_controllen = sizeof control;
    }
    if (sendmsg(socket_fd, &message, MSG_NOSIGNAL) >= 0) {
        return 0;
    }
    return errno == EPIPE ? -ECONNRESET : -errno;
}

int shm_note_receive(int socket_fd, struct shm_note *note, int *passed_fd) {
    struct iovec part = {.iov_base = note, .iov_len = sizeof *note};
    union passed_descriptor control;
    /* Without the padding there is room for one descriptor only, and the kernel drops the rest. */
    struct msghdr message = {.msg_iov = &part,
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = CMSG_LEN(sizeof(int))};
    *passed_fd = -1;
    ssize_t length = recvmsg(socket_fd, &message, MSG_CMSG_CLOEXEC);
    if (length < 0 && errno == ECONNRESET) {
        /* The peer closed with notes unread. That is reported once, ahead of the notes it sent. */
        length = recvmsg(socket_fd, &message, MSG_CMSG_CLOEXEC);
    }
    if (length < 0) {
        return -errno;
    }
    const struct cmsghdr *header = CMSG_FIRSTHDR(&message);
    if (header && header->cmsg_type == SCM_RIGHTS && header->cmsg_len == CMSG_LEN(sizeof(int))) {
        memcpy(passed_fd, CMSG_DATA(header), sizeof *passed_fd);
    }
    int error = 0;
    if (length == 0) {
        error = -ECONNRESET;
    } else if ((size_t)length < NOTE_HEADER || (message.msg_flags & MSG_TRUNC) ||
               note->magic != SHM_MAGIC || note->version != SHM_VERSION) {
        error = -EPROTO;
    } else if (message.msg_flags & MSG_CTRUNC) {
        error = -EMFILE;
    }
    if (error && *passed_fd >= 0) {
        close(*passed_fd);
        *passed_fd = -1;
    }
    return error ? error : (int)(length - NOTE_HEADER);
}
