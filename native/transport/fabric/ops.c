/* The fabric table. What the endpoint types do differently is passed on to them. */
#include "fabric.h"

static int probe(void) { return 0; }

static int channel_open(struct rr_event_channel **out) {
    return rr_epoll_channel_open(&rr_transport_table, out);
}

static int listen_on(struct rr_event_channel *channel, const struct rr_address *address,
                     uint64_t id, struct rr_listener **out) {
    struct sockaddr_storage local;
    const struct fabric_provider_info *provider_info = NULL;
    struct fabric_listener *listener = NULL;
    int error = rr_address_parse(address, &local);
    error = error ? error
                  : fabric_provider_info_for(address->provider, (struct sockaddr *)&local,
                                             &provider_info);
    if (provider_info) {
        error = provider_info->ep_ops->listen(provider_info, (struct rr_epoll_channel *)channel,
                                              &local, &listener);
    }
    if (listener) {
        listener->base.transport = channel->transport;
        listener->id = id;
        *out = &listener->base;
    }
    return error;
}

static void listener_close(struct rr_listener *base) {
    struct fabric_listener *listener = (struct fabric_listener *)base;
    listener->provider_info->ep_ops->listener_close(listener);
}

static int endpoint_connect(struct rr_endpoint *base, const uint8_t *data, size_t length) {
    struct fabric_endpoint *endpoint = (struct fabric_endpoint *)base;
    return endpoint->provider_info->ep_ops->connect(endpoint, data, length);
}

static int endpoint_accept(struct rr_endpoint *base, const uint8_t *data, size_t length) {
    struct fabric_endpoint *endpoint = (struct fabric_endpoint *)base;
    return endpoint->provider_info->ep_ops->accept(endpoint, data, length);
}

static int endpoint_reject(struct rr_endpoint *base, const uint8_t *data, size_t length) {
    struct fabric_endpoint *endpoint = (struct fabric_endpoint *)base;
    return endpoint->provider_info->ep_ops->reject(endpoint, data, length);
}

static int endpoint_stop(struct rr_endpoint *base) {
    struct fabric_endpoint *endpoint = (struct fabric_endpoint *)base;
    return endpoint->provider_info->ep_ops->stop(endpoint);
}

static void endpoint_close(struct rr_endpoint *base) {
    struct fabric_endpoint *endpoint = (struct fabric_endpoint *)base;
    endpoint->provider_info->ep_ops->close(endpoint);
}

__attribute__((visibility("default"))) const struct rr_transport rr_transport_table = {
    .abi = RR_ABI,
    .probe = probe,
    .describe = fabric_describe,
    .prepare = fabric_prepare,
    .domain_open = fabric_domain_open,
    .domain_close = fabric_domain_close,
    .memory_register = fabric_memory_register,
    .memory_deregister = fabric_memory_deregister,
    .channel_open = channel_open,
    .channel_poll = rr_epoll_channel_poll,
    .channel_close = rr_epoll_channel_close,
    .cq_open = fabric_cq_open,
    .cq_poll = fabric_cq_poll,
    .cq_arm = fabric_cq_arm,
    .cq_disarm = fabric_cq_disarm,
    .cq_close = fabric_cq_close,
    .listen = listen_on,
    .listener_close = listener_close,
    .endpoint_resolve = fabric_endpoint_resolve,
    .endpoint_create = fabric_dgram_create,
    .peer_find = fabric_peer_find,
    .peer_of_sender = fabric_peer_of_sender,
    .endpoint_adopt = fabric_endpoint_adopt,
    .endpoint_open = fabric_endpoint_open,
    .endpoint_connect = endpoint_connect,
    .endpoint_accept = endpoint_accept,
    .endpoint_reject = endpoint_reject,
    .endpoint_stop = endpoint_stop,
    .endpoint_close = endpoint_close,
    .window_open = fabric_window_open,
    .window_close = fabric_window_close,
    .post = fabric_post,
};
