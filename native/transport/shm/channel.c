/* Turns what happens on one poller's sockets into connection events. */
#include "shm.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define MAX_SOCKETS_PER_POLL 64

int shm_channel_open(struct rr_channel **out) {
    struct shm_channel *channel = calloc(1, sizeof *channel);
    if (!channel) {
        return -ENOMEM;
    }
    rr_list_init(&channel->announcements);
    channel->base.transport = &rr_shm_transport;
    channel->base.fd = epoll_create1(EPOLL_CLOEXEC);
    channel->announce_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = NULL};
    if (channel->base.fd < 0 || channel->announce_fd < 0 ||
        epoll_ctl(channel->base.fd, EPOLL_CTL_ADD, channel->announce_fd, &event) != 0) {
        int error = -errno;
        shm_channel_close(&channel->base);
        return error;
    }
    *out = &channel->base;
    return 0;
}

void shm_channel_close(struct rr_channel *base) {
    struct shm_channel *channel = (struct shm_channel *)base;
    if (channel->announce_fd >= 0) {
        close(channel->announce_fd);
    }
    if (base->fd >= 0) {
        close(base->fd);
    }
    free(channel);
}

void shm_channel_announce(struct shm_channel *channel, struct shm_endpoint *endpoint) {
    rr_list_append(&channel->announcements, &endpoint->waiting);
    (void)eventfd_write(channel->announce_fd, 1);
}

static bool serve(struct shm_socket *socket, struct rr_event *event) {
    if (socket->state == SHM_LISTENING) {
        shm_listener_accept(RR_CONTAINER(socket, struct shm_listener, socket));
        return false;
    }
    struct shm_endpoint *endpoint = RR_CONTAINER(socket, struct shm_endpoint, socket);
    return socket->state == SHM_AWAITING_HELLO ? shm_listener_greet(endpoint, event)
                                               : shm_endpoint_event(endpoint, event);
}

int shm_channel_poll(struct rr_channel *base, struct rr_event *event) {
    struct shm_channel *channel = (struct shm_channel *)base;
    if (!rr_list_alone(&channel->announcements)) {
        const struct shm_endpoint *endpoint =
            RR_CONTAINER(rr_list_pop(&channel->announcements), struct shm_endpoint, waiting);
        event->id = endpoint->base.id;
        event->kind =
            endpoint->socket.state == SHM_RESOLVED ? RR_EVENT_RESOLVED : RR_EVENT_CONNECTED;
        return 1;
    }
    for (int i = 0; i < MAX_SOCKETS_PER_POLL; i++) {
        /* One at a time, because serving a socket may free another. */
        struct epoll_event ready;
        if (epoll_wait(base->fd, &ready, 1, 0) != 1) {
            break;
        }
        if (!ready.data.ptr) {
            eventfd_t ignored = 0;
            (void)eventfd_read(channel->announce_fd, &ignored);
        } else if (serve(ready.data.ptr, event)) {
            return 1;
        }
    }
    return 0;
}
