/* Reads a completion queue of the provider, which is also what makes the provider work. */
#include "fabric.h"

#include <sys/epoll.h>

#define BATCH 64

int fabric_provider_cq_open(struct fabric_provider_cq *provider_cq,
                            const struct fabric_domain *domain, size_t depth) {
    *provider_cq = (struct fabric_provider_cq){.fabric = domain->fabric, .fd = -1};
    rr_list_init(&provider_cq->node);
    /* EFA never takes the event off its descriptor, which would then keep us awake. */
    bool waits = !domain->provider_info->on_efa;
    struct fi_cq_attr attributes = {
        .size = depth, .format = FI_CQ_FORMAT_DATA, .wait_obj = waits ? FI_WAIT_FD : FI_WAIT_NONE};
    int error = fi_cq_open(domain->domain, &attributes, &provider_cq->queue, NULL);
    if (error == -FI_ENOSYS || error == -FI_EINVAL || error == -FI_EOPNOTSUPP) {
        attributes.wait_obj = FI_WAIT_NONE;
        error = fi_cq_open(domain->domain, &attributes, &provider_cq->queue, NULL);
    } else if (!error && waits &&
               fi_control(&provider_cq->queue->fid, FI_GETWAIT, &provider_cq->fd) != 0) {
        provider_cq->fd = -1;
    }
    if (error) {
        provider_cq->queue = NULL;
    }
    return fabric_errno(error);
}

int fabric_provider_cq_join(struct fabric_provider_cq *provider_cq, struct fabric_cq *cq) {
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = provider_cq};
    if (provider_cq->users == 0 && provider_cq->fd >= 0 &&
        epoll_ctl(cq->base.fd, EPOLL_CTL_ADD, provider_cq->fd, &event) != 0) {
        return -errno;
    }
    cq->cold_count += provider_cq->users++ == 0;
    fabric_cq_activate(cq, provider_cq);
    return 0;
}

void fabric_provider_cq_leave(struct fabric_provider_cq *provider_cq, struct fabric_cq *cq) {
    if (--provider_cq->users == 0) {
        fabric_cq_activate(cq, provider_cq);
        rr_list_remove(&provider_cq->node);
        cq->hot_count--;
        (void)epoll_ctl(cq->base.fd, EPOLL_CTL_DEL, provider_cq->fd, NULL);
    }
}

static bool awaits_nothing(const struct fabric_endpoint *endpoint) {
    return rr_list_alone(&endpoint->receives.begun) && rr_list_alone(&endpoint->sends.begun) &&
           rr_list_alone(&endpoint->sends.waiting);
}

int fabric_provider_cq_arm(struct fabric_provider_cq *provider_cq, const struct fabric_cq *cq) {
    /* A datagram for which no receive is posted would keep the descriptor ready. */
    if (provider_cq->datagrams && provider_cq->muted != awaits_nothing(provider_cq->datagrams)) {
        provider_cq->muted = !provider_cq->muted;
        struct epoll_event event = {.events = provider_cq->muted ? 0 : EPOLLIN,
                                    .data.ptr = provider_cq};
        (void)epoll_ctl(cq->base.fd, EPOLL_CTL_MOD, provider_cq->fd, &event);
    }
    struct fid *queue = &provider_cq->queue->fid;
    return provider_cq->fd < 0 ? -FI_ENOSYS : fi_trywait(provider_cq->fabric, &queue, 1);
}

static int status_of(const struct fi_cq_err_entry *entry) {
    switch (entry->err) {
    case FI_ENOTCONN:
    case FI_ESHUTDOWN:
    case FI_ECONNABORTED:
    case EPIPE:
        return -ECONNRESET;
    default:
        return entry->err > 0 ? fabric_errno(-entry->err) : -EIO;
    }
}

static bool read_failure(struct fabric_provider_cq *provider_cq) {
    struct fi_cq_err_entry entry = {0};
    if (fi_cq_readerr(provider_cq->queue, &entry, 0) != 1) {
        return false;
    }
    struct fabric_op *op = entry.op_context ? ((struct fabric_part *)entry.op_context)->op : NULL;
    if (!op) {
        return true;
    }
    if (provider_cq->efa && !op->endpoint->failure) {
        op->endpoint->provider_error = entry.prov_errno;
    }
    fabric_part_ended(op, status_of(&entry));
    if (provider_cq->efa) {
        efa_on_failure(provider_cq->efa, op, entry.err);
    }
    return true;
}

/* Returns whether there may be more. Entries without a context are of the peer's own making. */
static bool read_batch(struct fabric_provider_cq *provider_cq, bool thorough) {
    struct fi_cq_data_entry entries[BATCH];
    fi_addr_t senders[BATCH];
    ssize_t count = provider_cq->datagrams
                        ? fi_cq_readfrom(provider_cq->queue, entries, BATCH, senders)
                        : fi_cq_read(provider_cq->queue, entries, BATCH);
    if (count == -FI_EAVAIL) {
        return read_failure(provider_cq);
    }
    bool ours = false;
    for (ssize_t i = 0; i < count; i++) {
        const struct fabric_part *part = entries[i].op_context;
        if (!part || (entries[i].flags & FI_REMOTE_WRITE)) {
            continue;
        }
        if (!part->op) {
            efa_on_swept(provider_cq->efa);
        } else {
            ours = true;
            if (part->op->work.opcode == RR_RECEIVE) {
                fabric_op_arrived(part->op, &entries[i]);
                part->op->work.peer =
                    provider_cq->datagrams ? senders[i] + 1 : 0; /* unknown is all ones */
            }
            fabric_part_ended(part->op, 0);
        }
    }
    provider_cq->idle_polls = ours ? 0 : provider_cq->idle_polls + 1;
    return thorough ? count > 0 : ours && count == BATCH;
}

void fabric_provider_cq_poll(struct fabric_provider_cq *provider_cq) {
    while (read_batch(provider_cq, false)) {
    }
    if (provider_cq->efa) {
        efa_poll(provider_cq->efa);
    }
}

void fabric_provider_cq_drain(struct fabric_provider_cq *provider_cq) {
    while (read_batch(provider_cq, true)) {
    }
}
