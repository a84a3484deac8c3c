#include "epoll_channel.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#define MAX_WATCHES_PER_POLL 64

int rr_epoll_channel_open(const struct rr_transport *transport, struct rr_event_channel **out) {
    struct rr_epoll_channel *epoll_channel = calloc(1, sizeof *epoll_channel);
    if (!epoll_channel) {
        return -ENOMEM;
    }
    rr_list_init(&epoll_channel->pending_events);
    epoll_channel->base.transport = transport;
    epoll_channel->base.fd = epoll_create1(EPOLL_CLOEXEC);
    epoll_channel->pending_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = NULL};
    if (epoll_channel->base.fd < 0 || epoll_channel->pending_fd < 0 ||
        epoll_ctl(epoll_channel->base.fd, EPOLL_CTL_ADD, epoll_channel->pending_fd, &event) != 0) {
        int error = -errno;
        rr_epoll_channel_close(&epoll_channel->base);
        return error;
    }
    *out = &epoll_channel->base;
    return 0;
}

void rr_epoll_channel_close(struct rr_event_channel *base) {
    struct rr_epoll_channel *epoll_channel = (struct rr_epoll_channel *)base;
    if (epoll_channel->pending_fd >= 0) {
        close(epoll_channel->pending_fd);
    }
    if (base->fd >= 0) {
        close(base->fd);
    }
    free(epoll_channel);
}

void rr_epoll_channel_post(struct rr_epoll_channel *epoll_channel, struct rr_pending_event *pending,
                           uint64_t id, enum rr_event_kind kind) {
    pending->id = id;
    pending->kind = kind;
    rr_list_append(&epoll_channel->pending_events, &pending->node);
    (void)eventfd_write(epoll_channel->pending_fd, 1);
}

int rr_epoll_channel_poll(struct rr_event_channel *base, struct rr_event *event) {
    struct rr_epoll_channel *epoll_channel = (struct rr_epoll_channel *)base;
    if (!rr_list_alone(&epoll_channel->pending_events)) {
        const struct rr_pending_event *pending = RR_CONTAINER(
            rr_list_pop(&epoll_channel->pending_events), struct rr_pending_event, node);
        event->id = pending->id;
        event->kind = pending->kind;
        if (pending->device) {
            (void)snprintf(event->device, sizeof event->device, "%s", pending->device);
        }
        return 1;
    }
    struct rr_fd_handler *again = epoll_channel->again;
    epoll_channel->again = NULL;
    if (again && again->serve(again, event)) {
        return 1;
    }
    for (int i = 0; i < MAX_WATCHES_PER_POLL; i++) {
        /* One at a time, because serving a handler may free another. */
        struct epoll_event ready;
        if (epoll_wait(base->fd, &ready, 1, 0) != 1) {
            break;
        }
        struct rr_fd_handler *fd_handler = ready.data.ptr;
        if (!fd_handler) {
            eventfd_t ignored = 0;
            (void)eventfd_read(epoll_channel->pending_fd, &ignored);
        } else if (fd_handler->serve(fd_handler, event)) {
            return 1;
        }
    }
    return 0;
}

static int control(struct rr_fd_handler *fd_handler, struct rr_epoll_channel *epoll_channel,
                   int operation, uint32_t events) {
    struct epoll_event event = {.events = events, .data.ptr = fd_handler};
    return epoll_ctl(epoll_channel->base.fd, operation, fd_handler->fd, &event) == 0 ? 0 : -errno;
}

int rr_fd_handler_start(struct rr_fd_handler *fd_handler, struct rr_epoll_channel *epoll_channel) {
    int error = control(fd_handler, epoll_channel, EPOLL_CTL_ADD, EPOLLIN);
    fd_handler->epoll_channel = error ? NULL : epoll_channel;
    return error;
}

int rr_fd_handler_output(struct rr_fd_handler *fd_handler, bool wanted) {
    return fd_handler->epoll_channel ? control(fd_handler, fd_handler->epoll_channel, EPOLL_CTL_MOD,
                                               EPOLLIN | (wanted ? EPOLLOUT : 0))
                                     : -ECONNRESET;
}

void rr_fd_handler_stop(struct rr_fd_handler *fd_handler) {
    if (fd_handler->epoll_channel) {
        (void)control(fd_handler, fd_handler->epoll_channel, EPOLL_CTL_DEL, 0);
        fd_handler->epoll_channel->again = fd_handler->epoll_channel->again == fd_handler
                                               ? NULL
                                               : fd_handler->epoll_channel->again;
        fd_handler->epoll_channel = NULL;
    }
}

void rr_fd_handler_close(struct rr_fd_handler *fd_handler) {
    /* Closing alone would leave it watched while a child between fork and exec holds a copy. */
    rr_fd_handler_stop(fd_handler);
    if (fd_handler->fd >= 0) {
        (void)shutdown(fd_handler->fd, SHUT_RDWR);
        close(fd_handler->fd);
        fd_handler->fd = -1;
    }
}
