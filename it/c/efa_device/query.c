/* What the device says of itself. */
#include "device.h"

#define CAN_READ 1
#define CAN_RETRY 2
#define CAN_WRITE 8

static struct ibv_device listed = {.name = "efa_0"};

#pragma GCC diagnostic ignored "-Wunused-parameter"

struct ibv_device **ibv_get_device_list(int *num_devices) {
    static struct ibv_device *list[] = {&listed, NULL};
    (void)snprintf(listed.ibdev_path, sizeof listed.ibdev_path, "%s/class/infiniband/efa_0",
                   getenv("SYSFS_PATH"));
    if (num_devices) {
        *num_devices = 1;
    }
    return list;
}

/* It has no connection manager. */
struct ibv_context **rdma_get_devices(int *count) {
    *count = 0;
    return NULL;
}

void ibv_free_device_list(struct ibv_device **list) {}

struct ibv_context *ibv_open_device(struct ibv_device *dev) {
    struct ibv_context *context = make(sizeof *context);
    *context = (struct ibv_context){.device = dev, .ops.post_recv = post_receives};
    return context;
}

int ibv_query_device(struct ibv_context *context, struct ibv_device_attr *device_attr) {
    *device_attr = (struct ibv_device_attr){.vendor_id = 0x1d0f,
                                            .vendor_part_id = 0xefa1,
                                            .max_qp = MAX_QP,
                                            .max_cq = MAX_CQ,
                                            .max_cqe = MAX_DEPTH,
                                            .max_mr = MAX_MR,
                                            .max_mr_size = 1ULL << 36,
                                            .max_qp_wr = 4096,
                                            .max_pd = MAX_QP,
                                            .max_sge_rd = 1,
                                            .phys_port_cnt = 1};
    return 0;
}

int efadv_query_device(struct ibv_context *ibvctx, struct efadv_device_attr *attr, uint32_t inlen) {
    bool emulates = setting("EFA_EMULATES", 0);
    *attr =
        (struct efadv_device_attr){.max_sq_wr = 4096,
                                   .max_rq_wr = 8192,
                                   .max_sq_sge = MAX_SEGMENTS,
                                   .max_rq_sge = 3,
                                   .inline_buf_size = MAX_INLINE,
                                   .device_caps = CAN_RETRY | (emulates ? 0 : CAN_READ | CAN_WRITE),
                                   .max_rdma_size = emulates ? 0 : 1 << 30};
    return 0;
}

int ibv_query_port(struct ibv_context *context, uint8_t port_num,
                   struct _compat_ibv_port_attr *port_attr) {
    struct ibv_port_attr *port = (struct ibv_port_attr *)port_attr;
    port->state = IBV_PORT_ACTIVE;
    port->max_msg_sz = MTU;
    port->active_mtu = port->max_mtu = IBV_MTU_4096;
    port->active_speed = 32;
    port->active_width = 2;
    return 0;
}

int ibv_query_gid(struct ibv_context *context, uint8_t port_num, int index, union ibv_gid *gid) {
    *gid = (union ibv_gid){.raw = {0xfe, 0x80, [15] = 1}};
    return 0;
}

struct ibv_pd *ibv_alloc_pd(struct ibv_context *context) {
    struct ibv_pd *pd = make(sizeof *pd);
    pd->context = context;
    return pd;
}

struct ibv_ah *ibv_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr) {
    return make(sizeof(struct ibv_ah));
}

int efadv_query_ah(struct ibv_ah *ibvah, struct efadv_ah_attr *attr, uint32_t inlen) {
    attr->ahn = 1;
    return 0;
}

static int discard(void *made) {
    free(made);
    return 0;
}

int ibv_close_device(struct ibv_context *context) { return discard(context); }

int ibv_dealloc_pd(struct ibv_pd *pd) { return discard(pd); }

int ibv_destroy_ah(struct ibv_ah *ah) { return discard(ah); }

enum ibv_fork_status ibv_is_fork_initialized(void) { return IBV_FORK_UNNEEDED; }

int ibv_query_qp_data_in_order(struct ibv_qp *qp, enum ibv_wr_opcode op, uint32_t flags) {
    return 0;
}

/* So the provider does not look for the device's rings. */
int efadv_query_cq(struct ibv_cq *ibvcq, void *attr, uint32_t inlen) { return EOPNOTSUPP; }
