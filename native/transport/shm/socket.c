/* The Unix socket that sets a connection up, passes descriptors, and wakes a sleeping peer. */
#include "shm.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define BACKLOG 4096
#define CTRL_MSG_HEADER offsetof(struct shm_ctrl_msg, data)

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

/* Returns the number at `place` in a file of them, or -1. */
static long long number_in(const char *path, int place) {
    char text[64] = {0};
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool was_read = fd >= 0 && read(fd, text, sizeof text - 1) > 0;
    if (fd >= 0) {
        close(fd);
    }
    long long number = -1;
    char *rest = text;
    for (int i = 0; was_read && i <= place; i++) {
        number = strtoll(rest, &rest, 10);
    }
    return number;
}

static uid_t overflow_uid = 65534;

static void find_overflow_uid(void) {
    long long found = number_in("/proc/sys/kernel/overflowuid", 0);
    overflow_uid = found < 0 ? overflow_uid : (uid_t)found;
}

/*
 * The kernel shows every user that our namespace does not map as one and the same, nobody. If that
 * is our name too, the peer must prove itself otherwise: only our own user's processes take a
 * signal.
 */
static bool is_our_user(const struct ucred *peer) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_overflow_uid);
    return peer->uid == geteuid() &&
           (peer->uid != overflow_uid || (peer->pid > 0 && kill(peer->pid, 0) == 0) ||
            number_in("/proc/self/uid_map", 2) == UINT32_MAX);
}

static struct ucred peer_of(int fd) {
    struct ucred peer = {.uid = (uid_t)-1};
    socklen_t length = sizeof peer;
    (void)getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &length);
    return peer;
}

/* Anybody can bind or reach an abstract name, so each end checks who the other is. */
int shm_socket_keep_if_ours(int fd) {
    struct ucred peer = peer_of(fd);
    return is_our_user(&peer) ? fd : fail(fd, -EPERM);
}

int shm_socket_peer_pid(int fd) { return peer_of(fd).pid; }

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

int shm_ctrl_msg_send(int socket_fd, struct shm_ctrl_msg *ctrl_msg, size_t data_length,
                      int passed_fd) {
    ctrl_msg->magic = SHM_MAGIC;
    ctrl_msg->version = SHM_VERSION;
    struct iovec part = {.iov_base = ctrl_msg, .iov_len = CTRL_MSG_HEADER + data_length};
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

int shm_ctrl_msg_receive(int socket_fd, struct shm_ctrl_msg *ctrl_msg, int *passed_fd) {
    struct iovec part = {.iov_base = ctrl_msg, .iov_len = sizeof *ctrl_msg};
    union passed_descriptor control;
    /* Without the padding there is room for one descriptor only, and the kernel drops the rest. */
    struct msghdr message = {.msg_iov = &part,
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = CMSG_LEN(sizeof(int))};
    *passed_fd = -1;
    ssize_t length = recvmsg(socket_fd, &message, MSG_CMSG_CLOEXEC);
    if (length < 0 && errno == ECONNRESET) {
        /* The peer closed with control messages unread. That is reported once, ahead of the control
         * messages it sent. */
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
    } else if ((size_t)length < CTRL_MSG_HEADER || (message.msg_flags & MSG_TRUNC) ||
               ctrl_msg->magic != SHM_MAGIC || ctrl_msg->version != SHM_VERSION) {
        error = -EPROTO;
    } else if ((message.msg_flags & MSG_CTRUNC) && ctrl_msg->kind == SHM_SHARE && *passed_fd < 0) {
        *passed_fd = -EMFILE;
    } else if (message.msg_flags & MSG_CTRUNC) {
        error = -EMFILE;
    }
    if (error && *passed_fd >= 0) {
        close(*passed_fd);
        *passed_fd = -1;
    }
    return error ? error : (int)(length - CTRL_MSG_HEADER);
}
