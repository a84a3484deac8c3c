/* Accepts sockets, and makes a request of each that says hello. */
#include "shm.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct shm_listener {
    struct rr_listener base;
    struct rr_acceptor acceptor;
    uint64_t id;
};

static bool greet(struct rr_fd_handler *fd_handler, struct rr_event *event) {
    struct shm_endpoint *endpoint = RR_CONTAINER(fd_handler, struct shm_endpoint, socket);
    struct shm_ctrl_msg ctrl_msg;
    int fd = -1;
    int length = shm_ctrl_msg_receive(fd_handler->fd, &ctrl_msg, &fd);
    if (length == -EAGAIN) {
        return false;
    }
    event->id = RR_CONTAINER(endpoint->pending_conn.acceptor, struct shm_listener, acceptor)->id;
    rr_acceptor_leave(&endpoint->pending_conn);
    rr_fd_handler_stop(fd_handler);

    bool greeted = fd >= 0 && ctrl_msg.kind == SHM_HELLO && shm_endpoint_map(endpoint, fd, 1) == 0;
    if (fd >= 0) {
        close(fd);
    }
    if (!greeted) {
        shm_endpoint_close(&endpoint->base);
        return false;
    }
    event->kind = RR_EVENT_REQUEST;
    event->endpoint = &endpoint->base;
    (void)snprintf(event->peer.host, sizeof event->peer.host, "pid-%d",
                   shm_socket_peer_pid(fd_handler->fd));
    event->data_length = length;
    memcpy(event->data, ctrl_msg.data, length);
    return true;
}

static struct rr_pending_conn *admit(struct rr_acceptor *acceptor, int fd) {
    struct shm_endpoint *endpoint = shm_socket_keep_if_ours(fd) < 0 ? NULL : shm_endpoint_new(fd);
    if (!endpoint) {
        return NULL;
    }
    endpoint->socket.serve = greet;
    if (rr_fd_handler_start(&endpoint->socket, acceptor->fd_handler.epoll_channel) != 0) {
        shm_endpoint_close(&endpoint->base);
        return NULL;
    }
    endpoint->pending_conn.endpoint = &endpoint->base;
    return &endpoint->pending_conn;
}

int shm_listen(struct rr_event_channel *channel, const struct rr_address *address, uint64_t id,
               struct rr_listener **out) {
    struct shm_listener *listener = calloc(1, sizeof *listener);
    if (!listener) {
        return -ENOMEM;
    }
    listener->base.transport = &rr_shm_transport;
    listener->id = id;
    int fd = shm_socket_listen(address->host);
    int error =
        rr_acceptor_open(&listener->acceptor, (struct rr_epoll_channel *)channel, fd, admit);
    if (error) {
        shm_listener_close(&listener->base);
        return error;
    }
    *out = &listener->base;
    return 0;
}

void shm_listener_close(struct rr_listener *base) {
    rr_acceptor_close(&((struct shm_listener *)base)->acceptor);
    free(base);
}
