/*
 * XRC, which has not run on a device. A client only sends, to the receive queue of the server's
 * endpoint, whose number comes first in the private data of the accept, as with rdma_xserver.
 */
#include "verbs.h"

#include <fcntl.h>
#include <stdlib.h>

bool verbs_xrc_present(void) {
    int count = 0;
    bool present = false;
    struct ibv_context **devices = rdma_get_devices(&count);
    for (int i = 0; devices && i < count; i++) {
        struct ibv_device_attr device;
        present |= ibv_query_device(devices[i], &device) == 0 &&
                   (device.device_cap_flags & IBV_DEVICE_XRC);
    }
    if (devices) {
        rdma_free_devices(devices);
    }
    return present;
}

/* Only rdma_create_ep makes an id of this type, and only for a passive one does it not wait. */
int verbs_xrc_create_id(struct rdma_event_channel *events, struct sockaddr_storage *local,
                        enum ibv_qp_type type, void *context, struct rdma_cm_id **out) {
    struct rdma_addrinfo wanted = {.ai_flags = RAI_PASSIVE,
                                   .ai_family = local->ss_family,
                                   .ai_qp_type = type,
                                   .ai_port_space = RDMA_PS_IB,
                                   .ai_src_len = rr_address_length((struct sockaddr *)local),
                                   .ai_src_addr = (struct sockaddr *)local};
    if (rdma_create_ep(out, &wanted, NULL, NULL) != 0) {
        return verbs_errno();
    }
    (*out)->context = context;
    return rdma_migrate_id(*out, events) == 0 ? 0 : verbs_errno();
}

int verbs_xrc_open_receiver(struct verbs_endpoint *endpoint, uint32_t depth) {
    struct ibv_xrcd_init_attr domain = {.comp_mask =
                                            IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS,
                                        .fd = -1,
                                        .oflags = O_CREAT};
    endpoint->xrc_domain = ibv_open_xrcd(endpoint->domain->context, &domain);
    if (!endpoint->xrc_domain) {
        return verbs_errno();
    }
    struct ibv_srq_init_attr_ex queue = {
        .attr = {.max_wr = depth + 1, .max_sge = endpoint->domain->max_shared_segments},
        .comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD | IBV_SRQ_INIT_ATTR_XRCD |
                     IBV_SRQ_INIT_ATTR_CQ,
        .srq_type = IBV_SRQT_XRC,
        .pd = endpoint->domain->pd,
        .xrcd = endpoint->xrc_domain,
        .cq = endpoint->cq->cq};
    endpoint->srq = ibv_create_srq_ex(endpoint->domain->context, &queue);
    int error =
        endpoint->srq ? -abs(ibv_get_srq_num(endpoint->srq, &endpoint->xrc_number)) : verbs_errno();
    if (error) {
        return error;
    }
    struct ibv_qp_init_attr_ex pair = {.qp_type = IBV_QPT_XRC_RECV,
                                       .comp_mask = IBV_QP_INIT_ATTR_XRCD,
                                       .xrcd = endpoint->xrc_domain};
    if (rdma_create_qp_ex(endpoint->cm, &pair) != 0) {
        return verbs_errno();
    }
    endpoint->base.capabilities = RR_NO_SENDS;
    endpoint->base.max_segments = endpoint->domain->max_shared_segments;
    return 0;
}
