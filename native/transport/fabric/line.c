/* Notes over a TCP socket, without ever waiting for it. */
#include "rdm.h"

#include <endian.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>

#define VERSION 1
#define KEEP_ALIVE_SECONDS 10

/* More than the deepest send queue, full of binds, needs. */
#define MAX_UNSENT (8U << 20)

static const struct rdm_header blank = {.magic = {'R', 'R', 'D', 'M'}, .version = VERSION};

static_assert(offsetof(struct rdm_note, bytes) == sizeof blank, "a note has no gaps");

/* Keep-alive is all that tells an idle endpoint of a host that has died. */
int rdm_line_configure(int fd) {
    static const int options[][3] = {{SOL_SOCKET, SO_REUSEADDR, 1},
                                     {SOL_SOCKET, SO_KEEPALIVE, 1},
                                     {IPPROTO_TCP, TCP_NODELAY, 1},
                                     {IPPROTO_TCP, TCP_KEEPIDLE, KEEP_ALIVE_SECONDS},
                                     {IPPROTO_TCP, TCP_KEEPINTVL, KEEP_ALIVE_SECONDS}};
    int result = 0;
    for (size_t i = 0; result == 0 && i < sizeof options / sizeof *options; i++) {
        result = setsockopt(fd, options[i][0], options[i][1], &options[i][2], sizeof(int));
    }
    return result;
}

int rdm_line_dial(struct rdm_line *line, const struct sockaddr_storage *address) {
    const struct sockaddr *remote = (const struct sockaddr *)address;
    int fd = line->watch.fd =
        socket(remote->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || rdm_line_configure(fd) != 0 ||
        (connect(fd, remote, rr_address_length(remote)) != 0 && errno != EINPROGRESS)) {
        return -errno;
    }
    /* Where nobody listens, the kernel may pick that very port for our end, and we would answer
     * ourselves. */
    struct sockaddr_storage local = {0};
    socklen_t length = sizeof local;
    bool looped = getsockname(fd, (struct sockaddr *)&local, &length) == 0 &&
                  memcmp(&local, remote, length) == 0;
    return looped ? -ECONNREFUSED : 0;
}

int rdm_line_flush(struct rdm_line *line) {
    ssize_t sent =
        line->unsent > 0 ? send(line->watch.fd, line->outgoing, line->unsent, MSG_NOSIGNAL) : 0;
    if (sent < 0 && errno != EAGAIN) {
        return errno == EPIPE ? -ECONNRESET : -errno;
    }
    if (sent > 0) {
        line->unsent -= sent;
        memmove(line->outgoing, &line->outgoing[sent], line->unsent);
    }
    if (line->awaits_room == (line->unsent > 0)) {
        return 0;
    }
    line->awaits_room = line->unsent > 0;
    return rr_watch_output(&line->watch, line->awaits_room);
}

int rdm_line_send(struct rdm_line *line, enum rdm_note_kind kind, const void *body, size_t length) {
    size_t unsent = line->unsent + sizeof blank + length;
    uint8_t *outgoing = unsent > MAX_UNSENT ? NULL : realloc(line->outgoing, unsent);
    if (!outgoing) {
        return -ENOBUFS;
    }
    struct rdm_header header = blank;
    header.kind = kind;
    header.length = htole16(length);
    memcpy(&outgoing[line->unsent], &header, sizeof header);
    if (length > 0) {
        memcpy(&outgoing[line->unsent + sizeof header], body, length);
    }
    line->outgoing = outgoing;
    line->unsent = unsent;
    return rdm_line_flush(line);
}

static int receive_up_to(struct rdm_line *line, size_t end) {
    if (line->received >= end) {
        return 0;
    }
    ssize_t count =
        recv(line->watch.fd, (uint8_t *)&line->incoming + line->received, end - line->received, 0);
    if (count <= 0) {
        return count == 0 ? -ECONNRESET : -errno;
    }
    line->received += count;
    return line->received == end ? 0 : -EAGAIN;
}

int rdm_line_receive(struct rdm_line *line) {
    int error = receive_up_to(line, sizeof blank);
    if (error) {
        return error;
    }
    const struct rdm_header *header = &line->incoming.header;
    size_t length = le16toh(header->length);
    if (memcmp(header, &blank, offsetof(struct rdm_header, kind)) != 0 ||
        length > sizeof line->incoming.bytes) {
        return -EPROTO;
    }
    error = receive_up_to(line, sizeof blank + length);
    if (error) {
        return error;
    }
    line->received = 0;
    return (int)length;
}

void rdm_line_close(struct rdm_line *line) {
    rr_watch_close(&line->watch);
    free(line->outgoing);
}
