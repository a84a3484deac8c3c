/* Registrations. */
#include "device.h"

static size_t registered;

struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
                                unsigned access) {
    (void)iova;
    struct ibv_mr *mr = NULL;
    lock();
    errno = ENOMEM;
    bool fits = registered + length <= (size_t)setting("EFA_MEMLOCK", INT64_MAX);
    int index = fits ? claim(device->mr_slots, MAX_MR) : -1;
    if (index >= 0) {
        uint32_t key = (uint32_t)device->serials * MAX_MR + index;
        device->mrs[index] = (struct shared_mr){(uintptr_t)pd, (uintptr_t)addr,
                                                (uintptr_t)addr + length, key, access};
        mr = make(sizeof *mr);
        *mr = (struct ibv_mr){pd->context, pd, addr, length, index, key, key};
        registered += length;
    }
    unlock();
    return mr;
}

struct ibv_mr *ibv_reg_mr(struct ibv_pd *pd, void *addr, size_t length, int access) {
    return ibv_reg_mr_iova2(pd, addr, length, 0, access);
}

int ibv_dereg_mr(struct ibv_mr *mr) {
    lock();
    registered -= mr->length;
    unlock();
    release(&device->mr_slots[mr->handle]);
    free(mr);
    return 0;
}

bool reaches(uint32_t qp, struct ibv_sge range, uint32_t access) {
    const struct shared_mr *mr = &device->mrs[range.lkey % MAX_MR];
    return device->mr_slots[range.lkey % MAX_MR].owner == device->qp_slots[qp].owner &&
           mr->key == range.lkey && mr->pd == device->qps[qp].pd &&
           (mr->access & access) == access && range.addr >= mr->start && range.addr <= mr->end &&
           range.length <= mr->end - range.addr;
}
