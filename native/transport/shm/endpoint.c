/* The life of an endpoint, from connecting to closing. */
#include "../../memory/memory.h"
#include "shm.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* More than the socket's buffer holds, so that one call finds every control message sent before it.
 */
#define MAX_CTRL_MSGS_PER_READ 4096
#define MAX_TRANSFER (1UL << 30)

/* Takes over `fd`, also when it fails. */
struct shm_endpoint *shm_endpoint_new(int fd) {
    struct shm_endpoint *endpoint = calloc(1, sizeof *endpoint);
    if (!endpoint) {
        if (fd >= 0) {
            close(fd);
        }
        return NULL;
    }
    endpoint->base.transport = &rr_shm_transport;
    endpoint->socket = (struct rr_fd_handler){.fd = fd};
    rr_list_init(&endpoint->pending.node);
    rr_list_init(&endpoint->pending_doorbell.node);
    rr_list_init(&endpoint->hot);
    rr_list_init(&endpoint->srq_member);
    rr_list_init(&endpoint->srq_members);
    rr_list_init(&endpoint->our_mappings);
    rr_list_init(&endpoint->peer_mappings);
    rr_list_init(&endpoint->open_windows);
    rr_list_init(&endpoint->free_windows);
    return endpoint;
}

int shm_endpoint_map(struct shm_endpoint *endpoint, int fd, int side) {
    int error = shm_shared_map(fd, &endpoint->shared);
    if (!error) {
        endpoint->ours = &endpoint->shared->sides[side];
        endpoint->theirs = &endpoint->shared->sides[1 - side];
    }
    return error;
}

static bool serve(struct rr_fd_handler *socket, struct rr_event *event);

static int fd_handler(struct shm_endpoint *endpoint) {
    endpoint->socket.serve = serve;
    return rr_fd_handler_start(&endpoint->socket, endpoint->home);
}

int shm_endpoint_resolve(struct rr_event_channel *channel, const struct rr_address *address,
                         uint64_t id, int timeout_ms, struct rr_endpoint **out) {
    (void)timeout_ms;
    struct shm_endpoint *endpoint = shm_endpoint_new(-1);
    if (!endpoint) {
        return -ENOMEM;
    }
    endpoint->base.id = id;
    endpoint->address = *address;
    endpoint->home = (struct rr_epoll_channel *)channel;
    rr_epoll_channel_post(endpoint->home, &endpoint->pending, id, RR_EVENT_RESOLVED);
    *out = &endpoint->base;
    return 0;
}

int shm_endpoint_adopt(struct rr_endpoint *base, struct rr_event_channel *channel, uint64_t id) {
    struct shm_endpoint *endpoint = shm_endpoint_of(base);
    base->id = id;
    endpoint->home = (struct rr_epoll_channel *)channel;
    return fd_handler(endpoint);
}

int shm_endpoint_open(struct rr_endpoint *base, const struct rr_endpoint_config *config) {
    struct shm_endpoint *endpoint = shm_endpoint_of(base);
    if (config->receive_queue) {
        endpoint->srq = shm_endpoint_of(config->receive_queue);
        rr_list_append(&endpoint->srq->srq_members, &endpoint->srq_member);
    }
    endpoint->cq = (struct shm_cq *)config->cq;
    base->capabilities = SHM_CAPABILITIES & ~config->masked;
    base->max_transfer = MAX_TRANSFER;
    base->max_window = INT64_MAX;
    base->max_segments = RR_MAX_SEGMENTS;
    base->max_inline = SHM_INLINE_BYTES;
    int error = shm_queue_init(&endpoint->sends, config->send_depth);
    return error ? error : shm_queue_init(&endpoint->receives, config->receive_depth);
}

static int send_private_data(struct shm_endpoint *endpoint, enum shm_ctrl_msg_kind kind,
                             const uint8_t *data, size_t length, int passed_fd) {
    struct shm_ctrl_msg ctrl_msg = {.kind = kind};
    if (length > sizeof ctrl_msg.data) {
        return -EMSGSIZE;
    }
    memcpy(ctrl_msg.data, data, length);
    return shm_ctrl_msg_send(endpoint->socket.fd, &ctrl_msg, length, passed_fd);
}

int shm_endpoint_connect(struct rr_endpoint *base, const uint8_t *data, size_t length) {
    struct shm_endpoint *endpoint = shm_endpoint_of(base);
    endpoint->socket.fd = shm_socket_connect(endpoint->address.host);
    if (endpoint->socket.fd < 0) {
        return endpoint->socket.fd;
    }
    int fd = rr_memfd_create("reactor-rdma-ring", sizeof *endpoint->shared);
    if (fd < 0) {
        return fd;
    }
    int error = shm_endpoint_map(endpoint, fd, 0);
    if (!error) {
        error = send_private_data(endpoint, SHM_HELLO, data, length, fd);
    }
    close(fd);
    endpoint->state = SHM_CONNECTING;
    return error ? error : fd_handler(endpoint);
}

int shm_endpoint_accept(struct rr_endpoint *base, const uint8_t *data, size_t length) {
    struct shm_endpoint *endpoint = shm_endpoint_of(base);
    int error = send_private_data(endpoint, SHM_ACCEPT, data, length, -1);
    if (!error) {
        endpoint->state = SHM_CONNECTED;
        rr_epoll_channel_post(endpoint->home, &endpoint->pending, base->id, RR_EVENT_CONNECTED);
        shm_cq_activate(endpoint);
    }
    return error;
}

int shm_endpoint_reject(struct rr_endpoint *base, const uint8_t *data, size_t length) {
    return send_private_data(shm_endpoint_of(base), SHM_REJECT, data, length, -1);
}

static int act_on_ctrl_msg(struct shm_endpoint *endpoint, const struct shm_ctrl_msg *ctrl_msg,
                           int fd) {
    /* Any will do, since a doorbell is dropped when the socket is full of others. */
    endpoint->packet_doorbell = endpoint->lent_packet_rings;
    if (ctrl_msg->kind == SHM_PACKET_DOORBELL) {
        return 0;
    }
    shm_cq_activate(endpoint);
    switch (ctrl_msg->kind) {
    case SHM_DOORBELL:
        return 0;
    case SHM_SHARE:
        return shm_remote_map(endpoint, ctrl_msg, fd);
    case SHM_FORGET:
        return shm_remote_unmap(endpoint, ctrl_msg->memory_id);
    default:
        return -EPROTO;
    }
}

static int read_ctrl_msgs(struct shm_endpoint *endpoint) {
    for (int i = 0; i < MAX_CTRL_MSGS_PER_READ; i++) {
        struct shm_ctrl_msg ctrl_msg;
        int fd = -1;
        int result = shm_ctrl_msg_receive(endpoint->socket.fd, &ctrl_msg, &fd);
        if (result == -EAGAIN) {
            break;
        }
        if (result >= 0) {
            result = act_on_ctrl_msg(endpoint, &ctrl_msg, fd);
        }
        if (fd >= 0) {
            close(fd);
        }
        if (result < 0) {
            return result;
        }
    }
    return 0;
}

int shm_endpoint_read_ctrl_msgs(struct shm_endpoint *endpoint) {
    int error = read_ctrl_msgs(endpoint);
    if (endpoint->packet_doorbell && rr_list_alone(&endpoint->pending_doorbell.node)) {
        rr_epoll_channel_post(endpoint->home, &endpoint->pending_doorbell, endpoint->base.id,
                              RR_EVENT_DOORBELL);
    }
    endpoint->packet_doorbell = false;
    return error;
}

/* Returns 0 when `event` holds the listener's answer. */
static int read_answer(struct shm_endpoint *endpoint, struct rr_event *event) {
    struct shm_ctrl_msg ctrl_msg;
    int fd = -1;
    int length = shm_ctrl_msg_receive(endpoint->socket.fd, &ctrl_msg, &fd);
    if (fd >= 0) {
        close(fd);
    }
    if (length < 0) {
        return length;
    }
    if (endpoint->state != SHM_CONNECTING ||
        (ctrl_msg.kind != SHM_ACCEPT && ctrl_msg.kind != SHM_REJECT)) {
        return -EPROTO;
    }
    event->kind = ctrl_msg.kind == SHM_ACCEPT ? RR_EVENT_CONNECTED : RR_EVENT_REJECTED;
    event->data_length = length;
    memcpy(event->data, ctrl_msg.data, length);
    if (ctrl_msg.kind == SHM_ACCEPT) {
        endpoint->state = SHM_CONNECTED;
        shm_cq_activate(endpoint);
    }
    return 0;
}

static bool serve(struct rr_fd_handler *socket, struct rr_event *event) {
    struct shm_endpoint *endpoint = RR_CONTAINER(socket, struct shm_endpoint, socket);
    bool connected = endpoint->state == SHM_CONNECTED;
    int error = connected ? read_ctrl_msgs(endpoint) : read_answer(endpoint, event);
    if (error == -EAGAIN || (connected && !error && !endpoint->packet_doorbell)) {
        return false;
    }
    event->id = endpoint->base.id;
    if (connected) {
        event->kind = RR_EVENT_DOORBELL;
        endpoint->packet_doorbell = false;
    }
    if (error) {
        event->kind = RR_EVENT_ENDED;
        event->status = error;
        endpoint->peer_gone = true;
        rr_fd_handler_stop(&endpoint->socket);
        shm_cq_activate(endpoint); /* for what it sent before it went */
    }
    return true;
}

/* Whether the peer has closed its socket, as it does only when done with our memory, or dead. */
static bool hung_up(const struct shm_endpoint *endpoint) {
    struct pollfd socket = {.fd = endpoint->socket.fd, .events = POLLRDHUP};
    return poll(&socket, 1, 0) == 1 && (socket.revents & POLLRDHUP);
}

int shm_endpoint_stop(struct rr_endpoint *base) {
    struct shm_endpoint *endpoint = shm_endpoint_of(base);
    if (endpoint->state != SHM_STOPPED) {
        endpoint->state = SHM_STOPPED;
        rr_list_remove(&endpoint->pending.node);
        rr_list_remove(&endpoint->pending_doorbell.node);
        shm_cq_park(endpoint);
        rr_fd_handler_stop(&endpoint->socket);
        if (endpoint->socket.fd >= 0) {
            (void)shutdown(endpoint->socket.fd, SHUT_WR);
        }
    }
    if (!endpoint->shared) {
        return 0;
    }
    /* Pairs with shm_remote_execute: it sees `closed`, or we see `active_rkey`. */
    atomic_store(&endpoint->ours->closed, 1);
    return atomic_load(&endpoint->theirs->active_rkey) != 0 && !hung_up(endpoint) ? -EBUSY : 0;
}

void shm_endpoint_close(struct rr_endpoint *base) {
    struct shm_endpoint *endpoint = shm_endpoint_of(base);
    (void)shm_endpoint_stop(base);
    rr_fd_handler_close(&endpoint->socket);
    shm_srq_detach(endpoint);
    shm_windows_free(endpoint);
    shm_remote_free(endpoint);
    if (endpoint->shared) {
        shm_shared_release(endpoint->shared);
    }
    free(endpoint->sends.work);
    free(endpoint->receives.work);
    free(endpoint);
}
