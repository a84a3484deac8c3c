/* Accepts TCP sockets, and makes a request of each that says hello. */
#include "rdm.h"

#include <stdlib.h>
#include <unistd.h>

struct rdm_listener {
    struct fabric_listener common;
    struct rr_lobby lobby;
};

/* The listener's own plan is for the wildcard, if that is where it listens. */
static int choose_plan(struct fabric_endpoint *common, int fd) {
    struct sockaddr_storage local;
    socklen_t local_length = sizeof local;
    socklen_t remote_length = sizeof common->remote;
    const struct fabric_plan *plan = NULL;
    if (getsockname(fd, (struct sockaddr *)&local, &local_length) != 0 ||
        getpeername(fd, (struct sockaddr *)&common->remote, &remote_length) != 0 ||
        fabric_plan_for(common->plan->provider, (struct sockaddr *)&local, &plan) != 0 ||
        plan->style != &fabric_rdm_style) {
        return -ENODEV;
    }
    common->plan = plan;
    return 0;
}

static bool hear(struct rr_watch *watch, struct rr_event *event) {
    struct rdm_endpoint *endpoint = RR_CONTAINER(watch, struct rdm_endpoint, line.watch);
    int length = rdm_line_receive(&endpoint->line);
    if (length == -EAGAIN) {
        return false;
    }
    event->id = RR_CONTAINER(endpoint->visitor.lobby, struct rdm_listener, lobby)->common.id;
    rr_lobby_leave(&endpoint->visitor);
    rr_watch_stop(watch);
    if (length < 0 || endpoint->line.incoming.header.kind != RDM_HELLO ||
        choose_plan(&endpoint->common, watch->fd) != 0 ||
        rdm_take_greeting(endpoint, length, event) != 0) {
        (void)rdm_line_send(&endpoint->line, RDM_MISMATCH, NULL, 0);
        rdm_close(&endpoint->common);
        return false;
    }
    endpoint->unanswered = true;
    return fabric_endpoint_requested(&endpoint->common, event);
}

static struct rr_visitor *admit(struct rr_lobby *lobby, int fd) {
    const struct rdm_listener *listener = RR_CONTAINER(lobby, struct rdm_listener, lobby);
    struct rdm_endpoint *endpoint = (struct rdm_endpoint *)rdm_create(listener->common.plan);
    if (!endpoint) {
        close(fd);
        return NULL;
    }
    endpoint->line.watch = (struct rr_watch){.fd = fd, .serve = hear};
    if (rr_watch_start(&endpoint->line.watch, lobby->watch.hub) != 0) {
        rdm_close(&endpoint->common);
        return NULL;
    }
    endpoint->visitor.endpoint = &endpoint->common.base;
    return &endpoint->visitor;
}

static int open_socket(const struct sockaddr *address, uint16_t *port) {
    int fd = socket(address->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0) {
        return -errno;
    }
    struct sockaddr_storage bound;
    socklen_t length = sizeof bound;
    if (rdm_line_configure(fd) != 0 || bind(fd, address, rr_address_length(address)) != 0 ||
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

int rdm_listen(const struct fabric_plan *plan, struct rr_hub *hub,
               const struct sockaddr_storage *address, struct fabric_listener **out) {
    struct rdm_listener *listener = calloc(1, sizeof *listener);
    if (!listener) {
        return -ENOMEM;
    }
    listener->common.plan = plan;
    int fd = open_socket((const struct sockaddr *)address, &listener->common.base.port);
    int error = rr_lobby_open(&listener->lobby, hub, fd, admit);
    if (error) {
        rdm_listener_close(&listener->common);
        return error;
    }
    *out = &listener->common;
    return 0;
}

void rdm_listener_close(struct fabric_listener *common) {
    rr_lobby_close(&((struct rdm_listener *)common)->lobby);
    free(common);
}
