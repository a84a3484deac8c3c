/* Accepts TCP sockets, and makes a request of each that says hello. */
#include "rdm.h"

#include <stdlib.h>
#include <unistd.h>

struct rdm_listener {
    struct fabric_listener common;
    struct rr_acceptor acceptor;
};

/* The listener's own provider info is for the wildcard, if that is where it listens. */
static int choose_provider_info(struct fabric_endpoint *common, int fd) {
    struct sockaddr_storage local;
    socklen_t local_length = sizeof local;
    socklen_t remote_length = sizeof common->remote;
    const struct fabric_provider_info *provider_info = NULL;
    if (getsockname(fd, (struct sockaddr *)&local, &local_length) != 0 ||
        getpeername(fd, (struct sockaddr *)&common->remote, &remote_length) != 0 ||
        fabric_provider_info_for(common->provider_info->provider, (struct sockaddr *)&local,
                                 &provider_info) != 0 ||
        provider_info->ep_ops != &fabric_rdm_ops) {
        return -ENODEV;
    }
    common->provider_info = provider_info;
    return 0;
}

static bool hear(struct rr_fd_handler *fd_handler, struct rr_event *event) {
    struct rdm_endpoint *endpoint =
        RR_CONTAINER(fd_handler, struct rdm_endpoint, oob_conn.fd_handler);
    int length = rdm_oob_conn_receive(&endpoint->oob_conn);
    if (length == -EAGAIN) {
        return false;
    }
    event->id =
        RR_CONTAINER(endpoint->pending_conn.acceptor, struct rdm_listener, acceptor)->common.id;
    rr_acceptor_leave(&endpoint->pending_conn);
    rr_fd_handler_stop(fd_handler);
    if (length < 0 || endpoint->oob_conn.incoming.header.kind != RDM_HELLO ||
        choose_provider_info(&endpoint->common, fd_handler->fd) != 0 ||
        rdm_take_greeting(endpoint, length, event) != 0) {
        (void)rdm_oob_conn_send(&endpoint->oob_conn, RDM_MISMATCH, NULL, 0);
        rdm_close(&endpoint->common);
        return false;
    }
    endpoint->unanswered = true;
    return fabric_endpoint_requested(&endpoint->common, event);
}

static struct rr_pending_conn *admit(struct rr_acceptor *acceptor, int fd) {
    const struct rdm_listener *listener = RR_CONTAINER(acceptor, struct rdm_listener, acceptor);
    struct rdm_endpoint *endpoint =
        (struct rdm_endpoint *)rdm_create(listener->common.provider_info);
    if (!endpoint) {
        close(fd);
        return NULL;
    }
    endpoint->oob_conn.fd_handler = (struct rr_fd_handler){.fd = fd, .serve = hear};
    if (rr_fd_handler_start(&endpoint->oob_conn.fd_handler, acceptor->fd_handler.epoll_channel) !=
        0) {
        rdm_close(&endpoint->common);
        return NULL;
    }
    endpoint->pending_conn.endpoint = &endpoint->common.base;
    return &endpoint->pending_conn;
}

static int open_socket(const struct sockaddr *address, uint16_t *port) {
    int fd = socket(address->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0) {
        return -errno;
    }
    struct sockaddr_storage bound;
    socklen_t length = sizeof bound;
    if (rdm_oob_conn_configure(fd) != 0 || bind(fd, address, rr_address_length(address)) != 0 ||
        listen(fd, SOMAXCONN) != 0 || getsockname(fd, (struct sockaddr *)&bound, &length) != 0) {
        int error = -errno;
        close(fd);
        return error;
    }
    struct rr_address printed = {0};
    rr_address_print((struct sockaddr *)&bound, &printed);
    *port = printed.port;
    return fd;
}

int rdm_listen(const struct fabric_provider_info *provider_info,
               struct rr_epoll_channel *epoll_channel, const struct sockaddr_storage *address,
               struct fabric_listener **out) {
    struct rdm_listener *listener = calloc(1, sizeof *listener);
    if (!listener) {
        return -ENOMEM;
    }
    listener->common.provider_info = provider_info;
    int fd = open_socket((const struct sockaddr *)address, &listener->common.base.port);
    int error = rr_acceptor_open(&listener->acceptor, epoll_channel, fd, admit);
    if (error) {
        rdm_listener_close(&listener->common);
        return error;
    }
    *out = &listener->common;
    return 0;
}

void rdm_listener_close(struct fabric_listener *common) {
    rr_acceptor_close(&((struct rdm_listener *)common)->acceptor);
    free(common);
}
