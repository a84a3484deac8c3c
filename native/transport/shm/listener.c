/* Accepts sockets, and holds each until it has said hello. */
#include "shm.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A client says hello as soon as it has connected, so only silent strangers add up to this. */
#define MAX_GREETING 1024

int shm_listen(struct rr_channel *channel, const struct rr_address *address, uint64_t id,
               struct rr_listener **out) {
    struct shm_listener *listener = calloc(1, sizeof *listener);
    if (!listener) {
        return -ENOMEM;
    }
    listener->base.transport = &rr_shm_transport;
    listener->id = id;
    rr_list_init(&listener->greeting);
    listener->spare_fd = fcntl(channel->fd, F_DUPFD_CLOEXEC, 0);
    listener->socket.state = SHM_LISTENING;
    listener->socket.fd = shm_socket_listen(address->host);
    int error = listener->socket.fd < 0
                    ? listener->socket.fd
                    : shm_socket_watch(&listener->socket, (struct shm_channel *)channel);
    if (error) {
        shm_listener_close(&listener->base);
        return error;
    }
    *out = &listener->base;
    return 0;
}

static void drop_oldest(struct shm_listener *listener) {
    struct rr_list *oldest = rr_list_pop(&listener->greeting);
    listener->greeting_count--;
    shm_endpoint_close(&RR_CONTAINER(oldest, struct shm_endpoint, waiting)->base);
}

/* Out of descriptors, the client would stay in the backlog and keep the poller awake. */
static void turn_away(struct shm_listener *listener) {
    if (listener->spare_fd >= 0) {
        close(listener->spare_fd);
    }
    int fd = shm_socket_accept(listener->socket.fd);
    if (fd >= 0) {
        close(fd);
    }
    listener->spare_fd = fcntl(listener->socket.channel->base.fd, F_DUPFD_CLOEXEC, 0);
}

void shm_listener_accept(struct shm_listener *listener) {
    int fd = shm_socket_accept(listener->socket.fd);
    if (fd == -EMFILE || fd == -ENFILE) {
        turn_away(listener);
    }
    struct shm_endpoint *endpoint = fd < 0 ? NULL : shm_endpoint_new(fd, SHM_AWAITING_HELLO);
    if (!endpoint) {
        return;
    }
    if (shm_socket_watch(&endpoint->socket, listener->socket.channel) != 0) {
        shm_endpoint_close(&endpoint->base);
        return;
    }
    endpoint->listener = listener;
    rr_list_append(&listener->greeting, &endpoint->waiting);
    if (++listener->greeting_count > MAX_GREETING) {
        drop_oldest(listener);
    }
}

bool shm_listener_greet(struct shm_endpoint *endpoint, struct rr_event *event) {
    struct shm_note note;
    int fd = -1;
    int length = shm_note_receive(endpoint->socket.fd, &note, &fd);
    if (length == -EAGAIN) {
        return false;
    }
    event->id = endpoint->listener->id;
    endpoint->listener->greeting_count--;
    endpoint->listener = NULL;
    rr_list_remove(&endpoint->waiting);
    shm_socket_unwatch(&endpoint->socket);

    bool greeted = fd >= 0 && note.kind == SHM_HELLO && shm_endpoint_map(endpoint, fd, 1) == 0;
    if (fd >= 0) {
        close(fd);
    }
    if (!greeted) {
        shm_endpoint_close(&endpoint->base);
        return false;
    }
    endpoint->socket.state = SHM_REQUESTED;
    event->kind = RR_EVENT_REQUEST;
    event->endpoint = &endpoint->base;
    event->data_length = length;
    memcpy(event->data, note.data, length);
    return true;
}

void shm_listener_close(struct rr_listener *base) {
    struct shm_listener *listener = (struct shm_listener *)base;
    while (!rr_list_alone(&listener->greeting)) {
        drop_oldest(listener);
    }
    shm_socket_close(&listener->socket);
    if (listener->spare_fd >= 0) {
        close(listener->spare_fd);
    }
    free(listener);
}
