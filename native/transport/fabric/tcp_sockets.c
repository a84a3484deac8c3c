/*
 * Some faults of the tcp provider can be worked around only on its sockets, and libfabric gives no
 * way to those. So they are looked for among the descriptors of the process.
 */
#include "fabric.h"

#include <dirent.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/time.h>
#include <unistd.h>

#define SILENCE_SECONDS 60
#define MAX_DESCRIPTORS (1 << 20)

/* More messages than a socket's buffer holds, of those that take a poll each. */
#define MAX_POLLS 4096

/* A null address matches any. */
struct wanted {
    bool listens;
    const struct sockaddr_storage *local;
    const struct sockaddr_storage *remote;
};

static bool has_name(int fd, bool remote, const struct sockaddr_storage *address) {
    struct sockaddr_storage name = {0};
    socklen_t length = sizeof name;
    return !address || ((remote ? getpeername(fd, (struct sockaddr *)&name, &length)
                                : getsockname(fd, (struct sockaddr *)&name, &length)) == 0 &&
                        length == rr_address_length((const struct sockaddr *)address) &&
                        memcmp(&name, address, length) == 0);
}

static int option_of(int fd, int name) {
    int value = -1;
    socklen_t length = sizeof value;
    (void)getsockopt(fd, SOL_SOCKET, name, &value, &length);
    return value;
}

static bool matches(int fd, const struct wanted *wanted) {
    return has_name(fd, false, wanted->local) && has_name(fd, true, wanted->remote) &&
           option_of(fd, SO_ACCEPTCONN) == wanted->listens && option_of(fd, SO_TYPE) == SOCK_STREAM;
}

/* Returns the socket, or -1. It is the provider's, which only the calling poller lets close it. */
static int find(const struct wanted *wanted) {
    DIR *descriptors = opendir("/proc/self/fd");
    int found = -1;
    if (!descriptors) {
        /* Most likely because every descriptor is in use. */
        long count = sysconf(_SC_OPEN_MAX);
        for (int fd = 0; fd < count && fd < MAX_DESCRIPTORS && found < 0; fd++) {
            found = matches(fd, wanted) ? fd : -1;
        }
        return found;
    }
    for (const struct dirent *entry = readdir(descriptors); entry && found < 0;
         entry = readdir(descriptors)) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        found = matches(fd, wanted) ? fd : -1;
    }
    closedir(descriptors);
    return found;
}

/*
 * The provider reads a new client's request from a blocking socket, so a client that sends half of
 * one would stop the poller; and it keeps a silent client's socket for ever. Accepted sockets
 * inherit these options.
 */
int tcp_guard_listener(const struct sockaddr_storage *address) {
    int fd = find(&(struct wanted){.listens = true, .local = address});
    if (fd < 0) {
        return -1;
    }
    struct timeval at_once = {.tv_usec = 1};
    int silence = SILENCE_SECONDS;
    (void)setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &at_once, sizeof at_once);
    (void)setsockopt(fd, IPPROTO_TCP, TCP_DEFER_ACCEPT, &silence, sizeof silence);
    (void)fcntl(fd, F_SETFD, FD_CLOEXEC);
    return fcntl(fd, F_DUPFD_CLOEXEC, 0);
}

/*
 * Before 1.18, each completion writes to a socket in the queue's epoll set, and the next poll reads
 * it. Out of that set, it is written once, and read only when we ask whether we may sleep.
 */
int tcp_take_signal(int new_set) {
    char path[64];
    (void)snprintf(path, sizeof path, "/proc/self/fdinfo/%d", new_set);
    FILE *members = fopen(path, "re");
    if (!members) {
        return -1;
    }
    char oob_conn[256];
    int fd = -1;
    while (fd < 0 && fgets(oob_conn, sizeof oob_conn, members)) {
        fd = strncmp(oob_conn, "tfd:", 4) == 0 ? (int)strtol(&oob_conn[4], NULL, 10) : -1;
    }
    (void)fclose(members);
    return fd >= 0 && epoll_ctl(new_set, EPOLL_CTL_DEL, fd, NULL) == 0 ? fd : -1;
}

static void sever(const struct wanted *wanted) {
    int fd = find(wanted);
    if (fd >= 0) {
        (void)shutdown(fd, SHUT_RDWR);
    }
}

void tcp_stop_accepting(struct fabric_endpoint *endpoint) {
    struct sockaddr_storage name = {0};
    size_t length = sizeof name;
    if (fi_getname(&endpoint->ep->fid, &name, &length) == 0) {
        sever(&(struct wanted){.listens = true, .local = &name});
    }
}

/*
 * 1.17 frees a read twice if it closes the connection while the answer is arriving, which corrupts
 * a pool that other connections use. It gets this right when it is the socket that ends.
 */
void tcp_end_reads(struct fabric_endpoint *endpoint, const struct sockaddr_storage *peer) {
    struct sockaddr_storage name = {0};
    size_t length = sizeof name;
    if (!endpoint->provider_info->over_tcp || !fabric_queues_reading(endpoint) ||
        fi_getname(&endpoint->ep->fid, &name, &length) != 0) {
        return;
    }
    if (endpoint->provider_info->ep_ops == &fabric_msg_ops) {
        /* One that has no peer any more has ended by itself. */
        sever(&(struct wanted){.local = &name, .remote = peer});
    } else {
        /* Either end may have dialled the other's name. */
        sever(&(struct wanted){.local = &name});
        sever(&(struct wanted){.remote = peer});
    }
    for (int i = 0; i < MAX_POLLS && fabric_queues_reading(endpoint); i++) {
        fabric_provider_cq_poll(endpoint->provider_cq);
    }
}
