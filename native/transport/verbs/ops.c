#include "verbs.h"

static int prepare(const struct rr_address *address, bool listens) {
    (void)listens;
    return address->kind == RR_XRC && !verbs_xrc_present() ? -EOPNOTSUPP : 0;
}

__attribute__((visibility("default"))) const struct rr_transport rr_transport_table = {
    .abi = RR_ABI,
    .probe = verbs_probe,
    .describe = verbs_describe,
    .prepare = prepare,
    .domain_open = verbs_domain_open,
    .domain_fork = verbs_domain_fork,
    .domain_close = verbs_domain_close,
    .memory_register = verbs_memory_register,
    .memory_deregister = verbs_memory_deregister,
    .channel_open = verbs_channel_open,
    .channel_poll = verbs_channel_poll,
    .channel_close = verbs_channel_close,
    .cq_open = verbs_cq_open,
    .cq_poll = verbs_cq_poll,
    .cq_arm = verbs_cq_arm,
    .cq_disarm = verbs_cq_disarm,
    .cq_close = verbs_cq_close,
    .listen = verbs_listen,
    .listener_close = verbs_listener_close,
    .endpoint_resolve = verbs_endpoint_resolve,
    .device_event = verbs_device_event,
    .endpoint_create = verbs_endpoint_create,
    .peer_find = verbs_peer_find,
    .peer_of_sender = verbs_peer_of_sender,
    .endpoint_adopt = verbs_endpoint_adopt,
    .endpoint_open = verbs_qp_open,
    .endpoint_connect = verbs_endpoint_connect,
    .endpoint_accept = verbs_endpoint_accept,
    .endpoint_reject = verbs_endpoint_reject,
    .endpoint_stop = verbs_endpoint_stop,
    .endpoint_close = verbs_endpoint_close,
    .window_open = verbs_window_open,
    .window_close = verbs_window_close,
    .post = verbs_post,
};
