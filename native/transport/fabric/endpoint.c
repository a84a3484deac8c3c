/* The life of an endpoint, as far as the endpoint types share it. */
#include "fabric.h"

#include <stdio.h>

#define MAX_INLINE 256

static size_t at_most(size_t wanted, size_t limit) { return wanted < limit ? wanted : limit; }

void fabric_endpoint_init(struct fabric_endpoint *endpoint,
                          const struct fabric_provider_info *provider_info) {
    endpoint->base.transport = &rr_transport_table;
    endpoint->provider_info = provider_info;
    endpoint->peer = FI_ADDR_UNSPEC;
    struct rr_list *lists[] = {&endpoint->pending.node,   &endpoint->sends.waiting,
                               &endpoint->sends.begun,    &endpoint->receives.waiting,
                               &endpoint->receives.begun, &endpoint->free_ops,
                               &endpoint->ready,          &endpoint->stalled,
                               &endpoint->windows};
    for (size_t i = 0; i < sizeof lists / sizeof(struct rr_list *); i++) {
        rr_list_init(lists[i]);
    }
}

int fabric_endpoint_resolve(struct rr_event_channel *channel, const struct rr_address *address,
                            uint64_t id, int timeout_ms, struct rr_endpoint **out) {
    (void)timeout_ms;
    struct sockaddr_storage remote;
    const struct fabric_provider_info *provider_info = NULL;
    int error = rr_address_parse(address, &remote);
    if (!error) {
        error = fabric_provider_info_towards(address->provider, (struct sockaddr *)&remote,
                                             &provider_info);
    }
    if (!provider_info) {
        return error;
    }
    struct fabric_endpoint *endpoint = provider_info->ep_ops->create(provider_info);
    if (!endpoint) {
        return -ENOMEM;
    }
    endpoint->remote = remote;
    (void)fabric_endpoint_adopt(&endpoint->base, channel, id);
    endpoint->pending.device = provider_info->device;
    rr_epoll_channel_post(endpoint->epoll_channel, &endpoint->pending, id, RR_EVENT_RESOLVED);
    *out = &endpoint->base;
    return 0;
}

int fabric_endpoint_adopt(struct rr_endpoint *base, struct rr_event_channel *channel, uint64_t id) {
    base->id = id;
    ((struct fabric_endpoint *)base)->epoll_channel = (struct rr_epoll_channel *)channel;
    return 0;
}

/* The provider's endpoint comes later: once it exists, a request can no longer be rejected. */
int fabric_endpoint_open(struct rr_endpoint *base, const struct rr_endpoint_config *config) {
    struct fabric_endpoint *endpoint = (struct fabric_endpoint *)base;
    if (config->receive_queue) {
        return -EOPNOTSUPP;
    }
    endpoint->domain = (struct fabric_domain *)config->domain;
    endpoint->cq = (struct fabric_cq *)config->cq;
    endpoint->send_depth = config->send_depth;
    endpoint->receive_depth = config->receive_depth;
    base->capabilities = config->domain->capabilities & ~config->masked;
    base->max_transfer =
        at_most(FABRIC_MAX_TRANSFER, endpoint->provider_info->info->ep_attr->max_msg_size -
                                         endpoint->provider_info->prefix);
    base->max_window = INT64_MAX;
    const struct fabric_provider_info *provider_info = endpoint->provider_info;
    size_t injected =
        at_most(provider_info->info->tx_attr->inject_size, MAX_INLINE + provider_info->prefix);
    /* EFA completes an injected send before it is delivered, whatever it is asked. */
    base->max_inline = injected > provider_info->prefix && !provider_info->on_efa
                           ? injected - provider_info->prefix
                           : 0;
    base->max_segments = provider_info->segments;
    return provider_info->ep_ops->open ? provider_info->ep_ops->open(endpoint) : 0;
}

int fabric_ep_open(const struct fabric_domain *domain, struct fi_info *info,
                   const struct fabric_provider_cq *provider_cq, struct fid *eq_or_av,
                   struct fid_ep **out) {
    info->tx_attr->op_flags = 0;
    struct fid_ep *ep = NULL;
    int error = fi_endpoint(domain->domain, info, &ep, NULL);
    *out = error ? NULL : ep;
    error = error ? error : fi_ep_bind(ep, eq_or_av, 0);
    return fabric_errno(error ? error
                              : fi_ep_bind(ep, &provider_cq->queue->fid, FI_TRANSMIT | FI_RECV));
}

int fabric_endpoint_start(struct fabric_endpoint *endpoint, struct fi_info *info,
                          struct fabric_provider_cq *provider_cq, struct fid *eq_or_av) {
    info->tx_attr->size = at_most(endpoint->send_depth, info->tx_attr->size);
    info->rx_attr->size = at_most(endpoint->receive_depth, info->rx_attr->size);
    int error = fabric_provider_cq_join(provider_cq, endpoint->cq);
    if (error) {
        return error;
    }
    endpoint->provider_cq = provider_cq;
    error = fabric_ep_open(endpoint->domain, info, provider_cq, eq_or_av, &endpoint->ep);
    if (!endpoint->ep) {
        return error;
    }
    error = error ? error : fi_enable(endpoint->ep);
    if (error) {
        endpoint->failure = fabric_errno(error);
    }
    fabric_queues_push(endpoint);
    return endpoint->failure;
}

bool fabric_endpoint_requested(struct fabric_endpoint *endpoint, struct rr_event *event) {
    event->kind = RR_EVENT_REQUEST;
    event->endpoint = &endpoint->base;
    (void)snprintf(event->device, sizeof event->device, "%s", endpoint->provider_info->device);
    rr_address_print((struct sockaddr *)&endpoint->remote, &event->peer);
    return true;
}

bool fabric_endpoint_connected(struct fabric_endpoint *endpoint, struct rr_event *event) {
    endpoint->connected = true;
    rr_list_append(&endpoint->cq->ready, &endpoint->ready);
    event->id = endpoint->base.id;
    event->kind = RR_EVENT_CONNECTED;
    return true;
}

bool fabric_endpoint_ended(struct fabric_endpoint *endpoint, int status, struct rr_event *event) {
    /* What arrived before the end is still to be reported, and a failure among it is the cause. */
    if (endpoint->connected) {
        fabric_provider_cq_drain(endpoint->provider_cq);
    }
    event->id = endpoint->base.id;
    event->kind = RR_EVENT_ENDED;
    bool knows_why = endpoint->failure && (endpoint->connected || endpoint->failure_reported);
    event->status = knows_why ? endpoint->failure : status;
    event->data_length = 0;
    return true;
}

void fabric_endpoint_release(struct fabric_endpoint *endpoint) {
    /* Some providers want the windows closed before the endpoint, and some after it. */
    for (struct rr_list *node = endpoint->windows.next; node != &endpoint->windows;
         node = node->next) {
        (void)fabric_window_shut(RR_CONTAINER(node, struct fabric_window, node));
    }
    FABRIC_CLOSE(endpoint->ep);
    while (!rr_list_alone(&endpoint->windows)) {
        struct rr_list *node = rr_list_pop(&endpoint->windows);
        fabric_window_close(&endpoint->base, &RR_CONTAINER(node, struct fabric_window, node)->base);
    }
    if (endpoint->provider_cq) {
        /* Closing leaves entries that point to our work in a queue that others go on reading. */
        if (endpoint->provider_info->ep_ops == &fabric_msg_ops) {
            fabric_provider_cq_drain(endpoint->provider_cq);
        }
        fabric_provider_cq_leave(endpoint->provider_cq, endpoint->cq);
    }
    rr_list_remove(&endpoint->pending.node);
    rr_list_remove(&endpoint->ready);
    rr_list_remove(&endpoint->stalled);
    fabric_queues_free(endpoint);
}
