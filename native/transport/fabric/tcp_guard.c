/*
 * The tcp provider reads a new client's request from a blocking socket, so a client that sends half
 * of one would stop the poller; and it keeps a silent client's socket for ever. libfabric has no
 * option for either, nor a way to its socket, but accepted sockets inherit the listener's options.
 */
#include "msg.h"

#include <dirent.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>

#define SILENCE_SECONDS 60

static bool listens_on(int fd, const struct sockaddr_storage *address) {
    int listens = 0;
    socklen_t length = sizeof listens;
    struct sockaddr_storage name = {0};
    socklen_t name_length = sizeof name;
    return getsockopt(fd, SOL_SOCKET, SO_ACCEPTCONN, &listens, &length) == 0 && listens &&
           getsockname(fd, (struct sockaddr *)&name, &name_length) == 0 &&
           name_length == rr_address_length((const struct sockaddr *)address) &&
           memcmp(&name, address, name_length) == 0;
}

static int find(const struct sockaddr_storage *address) {
    DIR *descriptors = opendir("/proc/self/fd");
    if (!descriptors) {
        return -1;
    }
    int found = -1;
    for (const struct dirent *entry = readdir(descriptors); entry && found < 0;
         entry = readdir(descriptors)) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        found = listens_on(fd, address) ? fd : -1;
    }
    closedir(descriptors);
    return found;
}

int tcp_guard(const struct sockaddr_storage *address) {
    int fd = find(address);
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
