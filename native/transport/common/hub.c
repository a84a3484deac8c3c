#include "hub.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#define MAX_WATCHES_PER_POLL 64

int rr_hub_open(const struct rr_transport *transport, struct rr_channel **out) {
    struct rr_hub *hub = calloc(1, sizeof *hub);
    if (!hub) {
        return -ENOMEM;
    }
    rr_list_init(&hub->announcements);
    hub->base.transport = transport;
    hub->base.fd = epoll_create1(EPOLL_CLOEXEC);
    hub->announce_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = NULL};
    if (hub->base.fd < 0 || hub->announce_fd < 0 ||
        epoll_ctl(hub->base.fd, EPOLL_CTL_ADD, hub->announce_fd, &event) != 0) {
        int error = -errno;
        rr_hub_close(&hub->base);
        return error;
    }
    *out = &hub->base;
    return 0;
}

void rr_hub_close(struct rr_channel *base) {
    struct rr_hub *hub = (struct rr_hub *)base;
    if (hub->announce_fd >= 0) {
        close(hub->announce_fd);
    }
    if (base->fd >= 0) {
        close(base->fd);
    }
    free(hub);
}

void rr_hub_announce(struct rr_hub *hub, struct rr_announcement *announcement, uint64_t id,
                     enum rr_event_kind kind) {
    announcement->id = id;
    announcement->kind = kind;
    rr_list_append(&hub->announcements, &announcement->node);
    (void)eventfd_write(hub->announce_fd, 1);
}

int rr_hub_poll(struct rr_channel *base, struct rr_event *event) {
    struct rr_hub *hub = (struct rr_hub *)base;
    if (!rr_list_alone(&hub->announcements)) {
        const struct rr_announcement *announcement =
            RR_CONTAINER(rr_list_pop(&hub->announcements), struct rr_announcement, node);
        event->id = announcement->id;
        event->kind = announcement->kind;
        if (announcement->device) {
            (void)snprintf(event->device, sizeof event->device, "%s", announcement->device);
        }
        return 1;
    }
    struct rr_watch *again = hub->again;
    hub->again = NULL;
    if (again && again->serve(again, event)) {
        return 1;
    }
    for (int i = 0; i < MAX_WATCHES_PER_POLL; i++) {
        /* One at a time, because serving a watch may free another. */
        struct epoll_event ready;
        if (epoll_wait(base->fd, &ready, 1, 0) != 1) {
            break;
        }
        struct rr_watch *watch = ready.data.ptr;
        if (!watch) {
            eventfd_t ignored = 0;
            (void)eventfd_read(hub->announce_fd, &ignored);
        } else if (watch->serve(watch, event)) {
            return 1;
        }
    }
    return 0;
}

static int control(struct rr_watch *watch, struct rr_hub *hub, int operation, uint32_t events) {
    struct epoll_event event = {.events = events, .data.ptr = watch};
    return epoll_ctl(hub->base.fd, operation, watch->fd, &event) == 0 ? 0 : -errno;
}

int rr_watch_start(struct rr_watch *watch, struct rr_hub *hub) {
    int error = control(watch, hub, EPOLL_CTL_ADD, EPOLLIN);
    watch->hub = error ? NULL : hub;
    return error;
}

int rr_watch_output(struct rr_watch *watch, bool wanted) {
    return watch->hub ? control(watch, watch->hub, EPOLL_CTL_MOD, EPOLLIN | (wanted ? EPOLLOUT : 0))
                      : -ECONNRESET;
}

void rr_watch_stop(struct rr_watch *watch) {
    if (watch->hub) {
        (void)control(watch, watch->hub, EPOLL_CTL_DEL, 0);
        watch->hub->again = watch->hub->again == watch ? NULL : watch->hub->again;
        watch->hub = NULL;
    }
}

void rr_watch_close(struct rr_watch *watch) {
    /* Closing alone would leave it watched while a child between fork and exec holds a copy. */
    rr_watch_stop(watch);
    if (watch->fd >= 0) {
        (void)shutdown(watch->fd, SHUT_RDWR);
        close(watch->fd);
        watch->fd = -1;
    }
}
