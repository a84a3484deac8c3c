/* Control messages over a TCP socket, without ever waiting for it. */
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

static_assert(offsetof(struct rdm_ctrl_msg, bytes) == sizeof blank, "a note has no gaps");

/* Keep-alive is all that tells an idle endpoint of a host that has died. */
int rdm_oob_conn_configure(int fd) {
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

int rdm_oob_conn_dial(struct rdm_oob_conn *oob_conn, const struct sockaddr_storage *address) {
    const struct sockaddr *remote = (const struct sockaddr *)address;
    int fd = oob_conn->fd_handler.fd =
        socket(remote->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || rdm_oob_conn_configure(fd) != 0 ||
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

int rdm_oob_conn_flush(struct rdm_oob_conn *oob_conn) {
    ssize_t sent = oob_conn->unsent > 0 ? send(oob_conn->fd_handler.fd, oob_conn->outgoing,
                                               oob_conn->unsent, MSG_NOSIGNAL)
                                        : 0;
    if (sent < 0 && errno != EAGAIN) {
        return errno == EPIPE ? -ECONNRESET : -errno;
    }
    if (sent > 0) {
        oob_conn->unsent -= sent;
        memmove(oob_conn->outgoing, &oob_conn->outgoing[sent], oob_conn->unsent);
    }
    if (oob_conn->awaits_room == (oob_conn->unsent > 0)) {
        return 0;
    }
    oob_conn->awaits_room = oob_conn->unsent > 0;
    return rr_fd_handler_output(&oob_conn->fd_handler, oob_conn->awaits_room);
}

int rdm_oob_conn_send(struct rdm_oob_conn *oob_conn, enum rdm_ctrl_msg_kind kind, const void *body,
                      size_t length) {
    size_t unsent = oob_conn->unsent + sizeof blank + length;
    uint8_t *outgoing = unsent > MAX_UNSENT ? NULL : realloc(oob_conn->outgoing, unsent);
    if (!outgoing) {
        return -ENOBUFS;
    }
    struct rdm_header header = blank;
    header.kind = kind;
    header.length = htole16(length);
    memcpy(&outgoing[oob_conn->unsent], &header, sizeof header);
    if (length > 0) {
        memcpy(&outgoing[oob_conn->unsent + sizeof header], body, length);
    }
    oob_conn->outgoing = outgoing;
    oob_conn->unsent = unsent;
    return rdm_oob_conn_flush(oob_conn);
}

static int receive_up_to(struct rdm_oob_conn *oob_conn, size_t end) {
    if (oob_conn->received >= end) {
        return 0;
    }
    ssize_t count =
        recv(oob_conn->fd_handler.fd, (uint8_t *)&oob_conn->incoming + oob_conn->received,
             end - oob_conn->received, 0);
    if (count <= 0) {
        return count == 0 ? -ECONNRESET : -errno;
    }
    oob_conn->received += count;
    return oob_conn->received == end ? 0 : -EAGAIN;
}

int rdm_oob_conn_receive(struct rdm_oob_conn *oob_conn) {
    int error = receive_up_to(oob_conn, sizeof blank);
    if (error) {
        return error;
    }
    const struct rdm_header *header = &oob_conn->incoming.header;
    size_t length = le16toh(header->length);
    if (memcmp(header, &blank, offsetof(struct rdm_header, kind)) != 0 ||
        length > sizeof oob_conn->incoming.bytes) {
        return -EPROTO;
    }
    error = receive_up_to(oob_conn, sizeof blank + length);
    if (error) {
        return error;
    }
    oob_conn->received = 0;
    return (int)length;
}

void rdm_oob_conn_close(struct rdm_oob_conn *oob_conn) {
    rr_fd_handler_close(&oob_conn->fd_handler);
    free(oob_conn->outgoing);
}
