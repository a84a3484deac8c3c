/* Connects FI_EP_RDM endpoints, by exchanging their names. */
#include "rdm.h"

#include <endian.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static_assert(sizeof(struct sockaddr_storage) == RDM_MAX_NAME, "any name fits");

#define GREETING_SIZE offsetof(struct rdm_greeting, data)

/* They come about a millisecond apart. */
#define STOP_ATTEMPTS 50
#define ACCEPTING_ATTEMPTS 4

struct fabric_endpoint *rdm_create(const struct fabric_provider_info *provider_info) {
    struct rdm_endpoint *endpoint = calloc(1, sizeof *endpoint);
    if (!endpoint) {
        return NULL;
    }
    fabric_endpoint_init(&endpoint->common, provider_info);
    endpoint->oob_conn.fd_handler.fd = -1;
    rr_list_init(&endpoint->membership);
    return &endpoint->common;
}

static void name_provider(const struct fabric_provider_info *provider_info,
                          char name[RR_MAX_PROVIDER]) {
    (void)snprintf(name, RR_MAX_PROVIDER, "%s", provider_info->info->fabric_attr->prov_name);
}

int rdm_take_greeting(struct rdm_endpoint *endpoint, size_t length, struct rr_event *event) {
    const struct rdm_greeting *greeting = &endpoint->oob_conn.incoming.greeting;
    char provider[RR_MAX_PROVIDER] = {0};
    name_provider(endpoint->common.provider_info, provider);
    /* A provider may read a name as text, so it must end in a zero. */
    if (length < GREETING_SIZE || memcmp(greeting->provider, provider, sizeof provider) != 0 ||
        le32toh(greeting->name_length) >= RDM_MAX_NAME) {
        return -EPROTO;
    }
    memcpy(&endpoint->theirs, greeting->name, le32toh(greeting->name_length));
    endpoint->common.sends.tag = le32toh(greeting->tag);
    event->data_length = length - GREETING_SIZE;
    memcpy(event->data, greeting->data, event->data_length);
    return 0;
}

/* Where a name is an IP address, only its port is believed: a peer cannot aim us at another host.
 */
static int meet_peer(struct rdm_endpoint *endpoint) {
    struct fabric_endpoint *common = &endpoint->common;
    uint32_t format = common->provider_info->info->addr_format;
    struct sockaddr_storage *name = &endpoint->theirs;
    if (format == FI_SOCKADDR || format == FI_SOCKADDR_IN || format == FI_SOCKADDR_IN6) {
        struct rr_address claimed = {0};
        struct rr_address seen = {0};
        rr_address_print((struct sockaddr *)name, &claimed);
        rr_address_print((struct sockaddr *)&common->remote, &seen);
        seen.port = claimed.port;
        if (rr_address_parse(&seen, name) != 0) {
            return -EPROTO;
        }
    }
    if (endpoint->efa) {
        return efa_meet(endpoint);
    }
    return fi_av_insert(endpoint->peers, name, 1, &common->peer, 0, NULL) == 1 ? 0 : -EPROTO;
}

/* Returns whether it filled in `event`, or an error. */
static int take_answer(struct rdm_endpoint *endpoint, size_t length, struct rr_event *event) {
    const struct rdm_ctrl_msg *ctrl_msg = &endpoint->oob_conn.incoming;
    if (ctrl_msg->header.kind == RDM_REJECT && length <= sizeof event->data) {
        rr_fd_handler_stop(&endpoint->oob_conn.fd_handler);
        event->id = endpoint->common.base.id;
        event->kind = RR_EVENT_REJECTED;
        event->data_length = length;
        memcpy(event->data, ctrl_msg->bytes, length);
        return true;
    }
    int error =
        ctrl_msg->header.kind == RDM_ACCEPT ? rdm_take_greeting(endpoint, length, event) : -EPROTO;
    error = error ? error : meet_peer(endpoint);
    return error ? error : fabric_endpoint_connected(&endpoint->common, event);
}

static bool serve(struct rr_fd_handler *fd_handler, struct rr_event *event) {
    struct rdm_endpoint *endpoint =
        RR_CONTAINER(fd_handler, struct rdm_endpoint, oob_conn.fd_handler);
    int result = rdm_oob_conn_flush(&endpoint->oob_conn);
    result = result ? result : rdm_oob_conn_receive(&endpoint->oob_conn);
    if (result >= 0) {
        result = endpoint->common.connected ? rdm_keys_take(endpoint, result)
                                            : take_answer(endpoint, result, event);
    }
    if (result >= 0 || result == -EAGAIN) {
        return result > 0;
    }
    rr_fd_handler_stop(fd_handler);
    return fabric_endpoint_ended(&endpoint->common, result, event);
}

/*
 * Without local registrations, nothing is gained by sharing a domain. And in tcp 2.x every queue of
 * a domain would wake for all of its sockets, of which epoll allows only so many.
 */
static int choose_domain(struct rdm_endpoint *endpoint) {
    struct fabric_endpoint *common = &endpoint->common;
    if (fabric_needs(common->provider_info, FI_MR_LOCAL)) {
        return 0;
    }
    struct rr_domain *domain = NULL;
    int error = fabric_domain_open(common->provider_info->device, &domain);
    if (!error) {
        common->domain = endpoint->own_domain = (struct fabric_domain *)domain;
    }
    return error;
}

static int start(struct rdm_endpoint *endpoint) {
    struct fabric_endpoint *common = &endpoint->common;
    if (common->provider_info->on_efa) {
        return efa_join(endpoint);
    }
    int error = choose_domain(endpoint);
    error = error ? error : fabric_table_open(common->domain, &endpoint->peers);
    if (error) {
        return error;
    }
    error = fabric_provider_cq_open(&endpoint->provider_cq, common->domain,
                                    2 * common->send_depth + common->receive_depth);
    struct fi_info *info = error ? NULL : fi_dupinfo(common->provider_info->info);
    if (!info) {
        return error ? error : -ENOMEM;
    }
    common->receives.tag = (uint32_t)fabric_random();
    error = fabric_endpoint_start(common, info, &endpoint->provider_cq, &endpoint->peers->fid);
    fi_freeinfo(info);
    return error;
}

static int greet(struct rdm_endpoint *endpoint, enum rdm_ctrl_msg_kind kind, const uint8_t *data,
                 size_t length) {
    struct rdm_greeting greeting = {.tag = htole32(endpoint->common.receives.tag)};
    name_provider(endpoint->common.provider_info, greeting.provider);
    size_t name_length = sizeof greeting.name - 1;
    int error = fi_getname(&endpoint->common.ep->fid, greeting.name, &name_length);
    greeting.name_length = htole32(name_length);
    memcpy(greeting.data, data, length);
    endpoint->oob_conn.fd_handler.serve = serve;
    error =
        error ? fabric_errno(error)
              : rr_fd_handler_start(&endpoint->oob_conn.fd_handler, endpoint->common.epoll_channel);
    return error ? error
                 : rdm_oob_conn_send(&endpoint->oob_conn, kind, &greeting, GREETING_SIZE + length);
}

static int rdm_connect(struct fabric_endpoint *common, const uint8_t *data, size_t length) {
    struct rdm_endpoint *endpoint = (struct rdm_endpoint *)common;
    int error = start(endpoint);
    error = error ? error : rdm_oob_conn_dial(&endpoint->oob_conn, &common->remote);
    return error ? error : greet(endpoint, RDM_HELLO, data, length);
}

static int rdm_accept(struct fabric_endpoint *common, const uint8_t *data, size_t length) {
    struct rdm_endpoint *endpoint = (struct rdm_endpoint *)common;
    endpoint->unanswered = false;
    int error = start(endpoint);
    error = error ? error : meet_peer(endpoint);
    error = error ? error : greet(endpoint, RDM_ACCEPT, data, length);
    if (!error) {
        /* The pending event is the channel's next event, and Java counts a completion as the same.
         */
        common->connected = true;
        rr_epoll_channel_post(common->epoll_channel, &common->pending, common->base.id,
                              RR_EVENT_CONNECTED);
    }
    return error;
}

static int rdm_reject(struct fabric_endpoint *common, const uint8_t *data, size_t length) {
    struct rdm_endpoint *endpoint = (struct rdm_endpoint *)common;
    endpoint->unanswered = false;
    return rdm_oob_conn_send(&endpoint->oob_conn, RDM_REJECT, data, length);
}

/*
 * While it closes, ofi_rxm goes on with a long message that it is receiving, through a connection
 * that it has just freed. So no receive is left for one, and one that has begun gets time to end.
 */
static int rdm_stop(struct fabric_endpoint *common) {
    struct rdm_endpoint *endpoint = (struct rdm_endpoint *)common;
    if (!common->ep) {
        return 0;
    }
    if (endpoint->efa) {
        return efa_stop(endpoint);
    }
    /* Closing would leak a socket that the provider has accepted and not read yet. */
    bool accepting = common->provider_info->over_tcp && common->connected && !common->has_received;
    fabric_queues_cancel(common);
    fabric_provider_cq_drain(&endpoint->provider_cq);
    int attempts = fabric_queues_reading(common) ? STOP_ATTEMPTS
                   : accepting                   ? ACCEPTING_ATTEMPTS
                                                 : 0;
    return ++endpoint->stop_attempts < attempts ? -EBUSY : 0;
}

void rdm_close(struct fabric_endpoint *common) {
    struct rdm_endpoint *endpoint = (struct rdm_endpoint *)common;
    if (endpoint->unanswered) {
        (void)rdm_reject(common, NULL, 0);
    }
    rr_acceptor_leave(&endpoint->pending_conn);
    if (endpoint->efa) {
        efa_leave(endpoint);
    }
    fabric_endpoint_release(common);
    rdm_oob_conn_close(&endpoint->oob_conn);
    rdm_keys_free(endpoint);
    FABRIC_CLOSE(endpoint->provider_cq.queue);
    FABRIC_CLOSE(endpoint->peers);
    if (endpoint->own_domain) {
        fabric_domain_close(&endpoint->own_domain->base);
    }
    free(endpoint);
}

const struct fabric_ep_ops fabric_rdm_ops = {
    .listen = rdm_listen,
    .listener_close = rdm_listener_close,
    .create = rdm_create,
    .connect = rdm_connect,
    .accept = rdm_accept,
    .reject = rdm_reject,
    .stop = rdm_stop,
    .close = rdm_close,
};
