/* Queue pairs. */
#include "device.h"

static struct packet *newest(struct ibv_qp_ex *verbs) { return ((struct qp *)verbs)->chain; }

static void begin(struct ibv_qp_ex *verbs, enum ibv_wc_opcode opcode, uint32_t key, uint64_t at) {
    struct packet *packet = make(sizeof *packet);
    *packet = (struct packet){.next = newest(verbs),
                              .from = (struct qp *)verbs,
                              .id = verbs->wr_id,
                              .opcode = opcode,
                              .rkey = key,
                              .remote_address = at};
    packet->from->chain = packet;
}

static void wr_start(struct ibv_qp_ex *verbs) { require(!newest(verbs), "a chain completed"); }

static void wr_send(struct ibv_qp_ex *verbs) { begin(verbs, IBV_WC_SEND, 0, 0); }

static void wr_read(struct ibv_qp_ex *verbs, uint32_t key, uint64_t address) {
    begin(verbs, IBV_WC_RDMA_READ, key, address);
}

static void wr_write(struct ibv_qp_ex *verbs, uint32_t key, uint64_t address) {
    begin(verbs, IBV_WC_RDMA_WRITE, key, address);
}

static void wr_write_with(struct ibv_qp_ex *verbs, uint32_t key, uint64_t address, __be32 value) {
    wr_write(verbs, key, address);
    newest(verbs)->has_immediate = true;
    newest(verbs)->immediate = value;
}

static void wr_segments(struct ibv_qp_ex *verbs, size_t count, const struct ibv_sge *segments) {
    require(count <= MAX_SEGMENTS, "fewer segments");
    newest(verbs)->count = count;
    memcpy(newest(verbs)->segments, segments, count * sizeof *segments);
}

static void wr_segment(struct ibv_qp_ex *verbs, uint32_t key, uint64_t address, uint32_t length) {
    wr_segments(verbs, 1, &(struct ibv_sge){address, length, key});
}

static void wr_inline(struct ibv_qp_ex *verbs, size_t count, const struct ibv_data_buf *parts) {
    struct packet *packet = newest(verbs);
    size_t length = 0;
    for (size_t i = 0; i < count; length += parts[i++].length) {
        require(length + parts[i].length <= MAX_INLINE, "less inline data");
        memcpy(&packet->data[length], parts[i].addr, parts[i].length);
    }
    packet->is_inline = true;
    wr_segment(verbs, 0, (uintptr_t)packet->data, length);
}

static void wr_address(struct ibv_qp_ex *verbs, struct ibv_ah *ah, uint32_t qp, uint32_t qkey) {
    (void)ah;
    newest(verbs)->to = qp;
    newest(verbs)->qkey = qkey;
}

static int wr_complete(struct ibv_qp_ex *verbs) {
    lock();
    launch((struct qp *)verbs);
    unlock();
    return 0;
}

int post_receives(struct ibv_qp *qp, struct ibv_recv_wr *list, struct ibv_recv_wr **bad) {
    lock();
    struct shared_qp *shared = &device->qps[qp->qp_num];
    for (; list && shared->posted - shared->taken < shared->depth; list = list->next) {
        shared->receives[shared->posted++ % shared->depth] =
            (struct receive){list->wr_id, list->sg_list[0]};
    }
    unlock();
    *bad = list;
    return list ? ENOMEM : 0;
}

struct ibv_qp *efadv_create_qp_ex(struct ibv_context *ibvctx, struct ibv_qp_init_attr_ex *attr_ex,
                                  struct efadv_qp_init_attr *efa_attr, uint32_t inlen) {
    (void)efa_attr, (void)inlen;
    require(attr_ex->cap.max_recv_wr <= MAX_DEPTH, "a shallower receive queue");
    lock();
    int number = claim(device->qp_slots, MAX_QP);
    if (number >= 0) {
        struct shared_qp *shared = &device->qps[number];
        shared->pd = (uintptr_t)attr_ex->pd;
        shared->receive_cq = attr_ex->recv_cq->handle;
        shared->depth = attr_ex->cap.max_recv_wr;
        shared->qkey = shared->taken = shared->posted = 0;
    }
    unlock();
    if (number < 0) {
        return NULL;
    }
    struct qp *qp = make(sizeof *qp);
    qp->verbs = (struct ibv_qp_ex){.qp_base = {.context = ibvctx,
                                               .qp_context = attr_ex->qp_context,
                                               .pd = attr_ex->pd,
                                               .send_cq = attr_ex->send_cq,
                                               .recv_cq = attr_ex->recv_cq,
                                               .qp_num = number},
                                   .wr_start = wr_start,
                                   .wr_complete = wr_complete,
                                   .wr_send = wr_send,
                                   .wr_rdma_read = wr_read,
                                   .wr_rdma_write = wr_write,
                                   .wr_rdma_write_imm = wr_write_with,
                                   .wr_set_sge = wr_segment,
                                   .wr_set_sge_list = wr_segments,
                                   .wr_set_inline_data_list = wr_inline,
                                   .wr_set_ud_addr = wr_address};
    return &qp->verbs.qp_base;
}

struct ibv_qp_ex *ibv_qp_to_qp_ex(struct ibv_qp *qp) {
    return (struct ibv_qp_ex *)qp;
}

int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int attr_mask) {
    if (attr_mask & IBV_QP_QKEY) {
        device->qps[qp->qp_num].qkey = attr->qkey;
    }
    return 0;
}

int ibv_destroy_qp(struct ibv_qp *qp) {
    lock();
    pass((struct qp *)qp);
    unlock();
    release(&device->qp_slots[qp->qp_num]);
    free(qp);
    return 0;
}
