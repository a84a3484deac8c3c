/* A listening socket, and the clients that it has accepted and that have not said hello yet. */
#ifndef RR_ACCEPTOR_H
#define RR_ACCEPTOR_H

#include "epoll_channel.h"

struct rr_acceptor;

struct rr_pending_conn {
    struct rr_list node;
    struct rr_acceptor *acceptor; /* NULL once it has left */
    struct rr_endpoint *endpoint;
};

/* Takes over a new socket. Returns its pending connection, with `endpoint` set; or NULL, having
 * closed it. */
typedef struct rr_pending_conn *(*rr_admit)(struct rr_acceptor *acceptor, int fd);

struct rr_acceptor {
    struct rr_fd_handler fd_handler;
    rr_admit admit;
    struct rr_list pending_conns; /* oldest first */
    int pending_conn_count;
    int spare_fd;
};

/* Takes a listening socket, or a negative errno to return. Call rr_acceptor_close in any case. */
int rr_acceptor_open(struct rr_acceptor *acceptor, struct rr_epoll_channel *epoll_channel, int fd,
                     rr_admit admit);
/* Closes the endpoints of its pending connections too. */
void rr_acceptor_close(struct rr_acceptor *acceptor);
void rr_acceptor_leave(struct rr_pending_conn *pending_conn);

#endif
