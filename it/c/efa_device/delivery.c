/* Packets that are under way. */
#include "device.h"

#include <sys/uio.h>

#define MAX_DELAY_NANOS 50000

static struct packet *under_way;
static unsigned seed = 1;

static void report(uint32_t queue, struct entry entry) {
    struct shared_cq *cq = &device->cqs[queue];
    require(cq->added - cq->taken < cq->depth, "room in a completion queue");
    entry.qp_serial = device->qp_slots[entry.qp].serial;
    cq->entries[cq->added++ % cq->depth] = entry;
}

static struct iovec as_iovec(struct ibv_sge range) {
    return (struct iovec){(void *)range.addr, range.length}; // NOLINT(performance-no-int-to-ptr)
}

static bool copy(const struct packet *packet, struct ibv_sge far) {
    struct iovec near[MAX_SEGMENTS];
    for (size_t i = 0; i < packet->count; i++) {
        near[i] = as_iovec(packet->segments[i]);
    }
    struct iovec theirs = as_iovec(far);
    return (packet->opcode == IBV_WC_RDMA_READ ? process_vm_readv : process_vm_writev)(
               device->qp_slots[packet->to].owner, near, packet->count, &theirs, 1, 0) ==
           (ssize_t)far.length;
}

static enum status arrive(const struct packet *packet, uint32_t length) {
    struct shared_qp *to = &device->qps[packet->to];
    struct ibv_sge far = {packet->remote_address, length, packet->rkey};
    bool sends = packet->opcode == IBV_WC_SEND;
    bool takes_receive = sends || packet->has_immediate;
    if (takes_receive && to->taken == to->posted) {
        return NOT_READY;
    }
    struct receive receive = to->receives[to->taken % to->depth];
    if (sends) {
        far.addr = receive.buffer.addr;
        if (length > MTU || length > receive.buffer.length) {
            return BAD_LENGTH;
        }
    } else if (!reaches(packet->to, far,
                        packet->opcode == IBV_WC_RDMA_READ ? IBV_ACCESS_REMOTE_READ
                                                           : IBV_ACCESS_REMOTE_WRITE)) {
        return BAD_ADDRESS;
    }
    if (!copy(packet, far)) {
        return BAD_QPN;
    }
    if (takes_receive) {
        to->taken++;
        report(to->receive_cq,
               (struct entry){.id = receive.id,
                              .opcode = sends ? IBV_WC_RECV : IBV_WC_RECV_RDMA_WITH_IMM,
                              .length = length,
                              .qp = packet->to,
                              .source = packet->from->verbs.qp_base.qp_num,
                              .immediate = packet->immediate});
    }
    return OK;
}

static void deliver(const struct packet *packet) {
    const struct ibv_qp *from = &packet->from->verbs.qp_base;
    struct entry entry = {.id = packet->id, .opcode = packet->opcode, .qp = from->qp_num};
    uint32_t access = packet->opcode == IBV_WC_RDMA_READ ? IBV_ACCESS_LOCAL_WRITE : 0;
    for (size_t i = 0; i < packet->count; i++) {
        struct ibv_sge segment = packet->segments[i];
        entry.length += segment.length;
        if (!packet->is_inline && segment.length && !reaches(from->qp_num, segment, access)) {
            entry.status = BAD_LKEY;
        }
    }
    if (entry.status == OK) {
        bool found = packet->to < MAX_QP && device->qp_slots[packet->to].owner &&
                     device->qps[packet->to].qkey == packet->qkey;
        entry.status = found ? arrive(packet, entry.length) : BAD_QPN;
    }
    report(from->send_cq->handle, entry);
}

void pass(const struct qp *gone) {
    uint64_t time = now();
    for (struct packet **at = &under_way; *at;) {
        struct packet *packet = *at;
        if (packet->from != gone && packet->due > time) {
            at = &packet->next;
            continue;
        }
        if (packet->from != gone) {
            deliver(packet);
        }
        *at = packet->next;
        free(packet);
    }
}

static void count_writes(void) {
    static int most;
    int count = 0;
    for (const struct packet *packet = under_way; packet; packet = packet->next) {
        count += packet->opcode == IBV_WC_RDMA_WRITE;
    }
    const char *path = count > most ? getenv("EFA_WRITES") : NULL;
    FILE *file = path ? fopen(path, "we") : NULL;
    if (file) {
        (void)fprintf(file, "%d", most = count);
        (void)fclose(file);
    }
}

void launch(struct qp *qp) {
    for (struct packet *packet = qp->chain; packet; packet = qp->chain) {
        qp->chain = packet->next;
        packet->due = now() + rand_r(&seed) % MAX_DELAY_NANOS;
        packet->next = under_way;
        under_way = packet;
    }
    count_writes();
}
