/* Completion queues. */
#include "device.h"

struct cq {
    struct ibv_cq_ex verbs;
    struct efadv_cq efa;
    struct entry current;
};

static int next_poll(struct ibv_cq_ex *verbs) {
    struct entry *entry = &((struct cq *)verbs)->current;
    int error = ENOENT;
    lock();
    struct shared_cq *cq = &device->cqs[verbs->handle];
    if (cq->taken != cq->added) {
        *entry = cq->entries[cq->taken++ % cq->depth];
        /* rc efa/verbs.c, efa_poll_sub_cq: the entry of a destroyed queue pair is an error. */
        error = device->qp_slots[entry->qp].serial == entry->qp_serial ? 0 : EINVAL;
        verbs->wr_id = entry->id;
        verbs->status = entry->status == OK            ? IBV_WC_SUCCESS
                        : entry->status == NOT_READY   ? IBV_WC_RNR_RETRY_EXC_ERR
                        : entry->status == BAD_ADDRESS ? IBV_WC_REM_ACCESS_ERR
                                                       : IBV_WC_GENERAL_ERR;
    }
    unlock();
    return error;
}

static int start_poll(struct ibv_cq_ex *verbs, struct ibv_poll_cq_attr *attributes) {
    (void)attributes;
    lock();
    pass(NULL);
    unlock();
    return next_poll(verbs);
}

static void end_poll(struct ibv_cq_ex *verbs) { (void)verbs; }

#define READER(type, field)                                                                        \
    static type read_##field(struct ibv_cq_ex *verbs) {                                            \
        return ((struct cq *)verbs)->current.field;                                                \
    }
READER(enum ibv_wc_opcode, opcode)
READER(uint32_t, status)
READER(uint32_t, length)
READER(uint32_t, qp)
READER(uint32_t, source)
READER(uint32_t, immediate)

static unsigned read_flags(struct ibv_cq_ex *verbs) {
    return read_opcode(verbs) == IBV_WC_RECV_RDMA_WITH_IMM ? IBV_WC_WITH_IMM : 0;
}

/* There is one device, and so one address handle. */
static uint32_t read_handle(struct ibv_cq_ex *verbs) { return verbs != NULL; }

static int read_gid(struct efadv_cq *cq, union ibv_gid *gid) { return cq && gid ? -ENOENT : 0; }

struct ibv_cq_ex *efadv_create_cq(struct ibv_context *ibvctx, struct ibv_cq_init_attr_ex *attr_ex,
                                  struct efadv_cq_init_attr *efa_attr, uint32_t inlen) {
    (void)efa_attr, (void)inlen;
    require(attr_ex->cqe <= MAX_DEPTH, "a shallower completion queue");
    lock();
    int index = claim(device->cq_slots, MAX_CQ);
    unlock();
    if (index < 0) {
        return NULL;
    }
    struct shared_cq *shared = &device->cqs[index];
    shared->depth = attr_ex->cqe;
    shared->taken = shared->added = 0;
    struct cq *cq = make(sizeof *cq);
    cq->efa.wc_read_sgid = read_gid;
    cq->verbs = (struct ibv_cq_ex){.context = ibvctx,
                                   .handle = index,
                                   .cqe = (int)attr_ex->cqe,
                                   .start_poll = start_poll,
                                   .next_poll = next_poll,
                                   .end_poll = end_poll,
                                   .read_opcode = read_opcode,
                                   .read_vendor_err = read_status,
                                   .read_byte_len = read_length,
                                   .read_imm_data = read_immediate,
                                   .read_qp_num = read_qp,
                                   .read_src_qp = read_source,
                                   .read_wc_flags = read_flags,
                                   .read_slid = read_handle};
    return &cq->verbs;
}

struct efadv_cq *efadv_cq_from_ibv_cq_ex(struct ibv_cq_ex *ibvcqx) {
    return &((struct cq *)ibvcqx)->efa;
}

int ibv_destroy_cq(struct ibv_cq *cq) {
    release(&device->cq_slots[cq->handle]);
    free(cq);
    return 0;
}
