#include "acceptor.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

/* A client says hello as soon as it has connected, so only silent strangers add up to this. */
#define MAX_PENDING_CONNS 1024

void rr_acceptor_leave(struct rr_pending_conn *pending_conn) {
    if (pending_conn->acceptor) {
        pending_conn->acceptor->pending_conn_count--;
        pending_conn->acceptor = NULL;
        rr_list_remove(&pending_conn->node);
    }
}

static void drop_oldest(struct rr_acceptor *acceptor) {
    struct rr_pending_conn *oldest =
        RR_CONTAINER(acceptor->pending_conns.next, struct rr_pending_conn, node);
    rr_acceptor_leave(oldest);
    oldest->endpoint->transport->endpoint_close(oldest->endpoint);
}

static int accept_one(const struct rr_acceptor *acceptor) {
    return accept4(acceptor->fd_handler.fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
}

/* Out of descriptors, the client would stay in the backlog and keep the poller awake. */
static void turn_away(struct rr_acceptor *acceptor) {
    if (acceptor->spare_fd >= 0) {
        close(acceptor->spare_fd);
    }
    int fd = accept_one(acceptor);
    if (fd >= 0) {
        close(fd);
    }
    acceptor->spare_fd = fcntl(acceptor->fd_handler.epoll_channel->base.fd, F_DUPFD_CLOEXEC, 0);
}

static bool serve(struct rr_fd_handler *fd_handler, struct rr_event *event) {
    (void)event;
    struct rr_acceptor *acceptor = RR_CONTAINER(fd_handler, struct rr_acceptor, fd_handler);
    int fd = accept_one(acceptor);
    if (fd < 0 && (errno == EMFILE || errno == ENFILE)) {
        turn_away(acceptor);
    }
    struct rr_pending_conn *pending_conn = fd < 0 ? NULL : acceptor->admit(acceptor, fd);
    if (pending_conn) {
        pending_conn->acceptor = acceptor;
        rr_list_init(&pending_conn->node);
        rr_list_append(&acceptor->pending_conns, &pending_conn->node);
        if (++acceptor->pending_conn_count > MAX_PENDING_CONNS) {
            drop_oldest(acceptor);
        }
    }
    return false;
}

int rr_acceptor_open(struct rr_acceptor *acceptor, struct rr_epoll_channel *epoll_channel, int fd,
                     rr_admit admit) {
    *acceptor = (struct rr_acceptor){.fd_handler = {.fd = fd, .serve = serve},
                                     .admit = admit,
                                     .spare_fd = fcntl(epoll_channel->base.fd, F_DUPFD_CLOEXEC, 0)};
    rr_list_init(&acceptor->pending_conns);
    return fd < 0 ? fd : rr_fd_handler_start(&acceptor->fd_handler, epoll_channel);
}

void rr_acceptor_close(struct rr_acceptor *acceptor) {
    while (acceptor->pending_conn_count > 0) {
        drop_oldest(acceptor);
    }
    rr_fd_handler_close(&acceptor->fd_handler);
    if (acceptor->spare_fd >= 0) {
        close(acceptor->spare_fd);
    }
}
