/* Accepts sockets, and makes a request of each that says hello. */
#include "shm.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct shm_listener {
    struct rr_listener base;
    struct rr_lobby lobby;
    uint64_t id;
};

static bool greet(struct rr_watch *watch, struct rr_event *event) {
    struct shm_endpoint *endpoint = RR_CONTAINER(watch, struct shm_endpoint, socket);
    struct shm_note note;
    int fd = -1;
    int length = shm_note_receive(watch->fd, &note, &fd);
    if (length == -EAGAIN) {
        return false;
    }
    event->id = RR_CONTAINER(endpoint->visitor.lobby, struct shm_listener, lobby)->id;
    rr_lobby_leave(&endpoint->visitor);
    rr_watch_stop(watch);

    bool greeted = fd >= 0 && note.kind == SHM_HELLO && shm_endpoint_map(endpoint, fd, 1) == 0;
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
                   shm_socket_peer_pid(watch->fd));
    event->data_length = length;
    memcpy(event->data, note.data, length);
    return true;
}

static struct rr_visitor *admit(struct rr_lobby *lobby, int fd) {
    struct shm_endpoint *endpoint = shm_socket_keep_if_ours(fd) < 0 ? NULL : shm_endpoint_new(fd);
    if (!endpoint) {
        return NULL;
    }
    endpoint->socket.serve = greet;
    if (rr_watch_start(&endpoint->socket, lobby->watch.hub) != 0) {
        shm_endpoint_close(&endpoint->base);
        return NULL;
    }
    endpoint->visitor.endpoint = &endpoint->base;
    return &endpoint->visitor;
}

int shm_listen(struct rr_channel *channel, const struct rr_address *address, uint64_t id,
               struct rr_listener **out) {
    struct shm_listener *listener = calloc(1, sizeof *listener);
    if (!listener) {
        return -ENOMEM;
    }
    listener->base.transport = &rr_shm_transport;
    listener->id = id;
    int fd = shm_socket_listen(address->host);
    int error = rr_lobby_open(&listener->lobby, (struct rr_hub *)channel, fd, admit);
    if (error) {
        shm_listener_close(&listener->base);
        return error;
    }
    *out = &listener->base;
    return 0;
}

void shm_listener_close(struct rr_listener *base) {
    rr_lobby_close(&((struct shm_listener *)base)->lobby);
    free(base);
}
