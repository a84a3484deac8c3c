/* Reads a completion queue of the provider, which is also what makes the provider work. */
#include "fabric.h"

#include <sys/epoll.h>

#define BATCH 64

int fabric_source_open(struct fabric_source *source, const struct fabric_domain *domain,
                       size_t depth) {
    *source = (struct fabric_source){.fabric = domain->fabric, .fd = -1, .signal_fd = -1};
    rr_list_init(&source->node);
    /* EFA never takes the event off its descriptor, which would then keep us awake. */
    bool waits = !domain->plan->on_efa;
    struct fi_cq_attr attributes = {
        .size = depth, .format = FI_CQ_FORMAT_DATA, .wait_obj = waits ? FI_WAIT_FD : FI_WAIT_NONE};
    int error = fi_cq_open(domain->domain, &attributes, &source->queue, NULL);
    if (error == -FI_ENOSYS || error == -FI_EINVAL || error == -FI_EOPNOTSUPP) {
        attributes.wait_obj = FI_WAIT_NONE;
        error = fi_cq_open(domain->domain, &attributes, &source->queue, NULL);
    } else if (!error && waits && fi_control(&source->queue->fid, FI_GETWAIT, &source->fd) != 0) {
        source->fd = -1;
    }
    if (error) {
        source->queue = NULL;
    }
    return fabric_errno(error);
}

int fabric_source_join(struct fabric_source *source, struct fabric_cq *cq) {
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = source};
    if (source->users == 0 && source->fd >= 0 &&
        epoll_ctl(cq->base.fd, EPOLL_CTL_ADD, source->fd, &event) != 0) {
        return -errno;
    }
    if (source->users == 0 && source->signal_fd >= 0 &&
        epoll_ctl(cq->base.fd, EPOLL_CTL_ADD, source->signal_fd, &event) != 0) {
        int error = -errno;
        (void)epoll_ctl(cq->base.fd, EPOLL_CTL_DEL, source->fd, NULL);
        return error;
    }
    cq->cold_count += source->users++ == 0;
    fabric_cq_heat(cq, source);
    return 0;
}

void fabric_source_leave(struct fabric_source *source, struct fabric_cq *cq) {
    if (--source->users == 0) {
        fabric_cq_heat(cq, source);
        rr_list_remove(&source->node);
        cq->hot_count--;
        (void)epoll_ctl(cq->base.fd, EPOLL_CTL_DEL, source->signal_fd, NULL);
        (void)epoll_ctl(cq->base.fd, EPOLL_CTL_DEL, source->fd, NULL);
    }
}

static bool awaits_nothing(const struct fabric_endpoint *endpoint) {
    return rr_list_alone(&endpoint->receives.begun) && rr_list_alone(&endpoint->sends.begun) &&
           rr_list_alone(&endpoint->sends.waiting);
}

int fabric_source_arm(struct fabric_source *source, const struct fabric_cq *cq) {
    /* A datagram for which no receive is posted would keep the descriptor ready. */
    if (source->datagrams && source->muted != awaits_nothing(source->datagrams)) {
        source->muted = !source->muted;
        struct epoll_event event = {.events = source->muted ? 0 : EPOLLIN, .data.ptr = source};
        (void)epoll_ctl(cq->base.fd, EPOLL_CTL_MOD, source->fd, &event);
    }
    struct fid *queue = &source->queue->fid;
    return source->fd < 0 ? -FI_ENOSYS : fi_trywait(source->fabric, &queue, 1);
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

static bool read_failure(struct fabric_source *source) {
    struct fi_cq_err_entry entry = {0};
    if (fi_cq_readerr(source->queue, &entry, 0) != 1) {
        return false;
    }
    struct fabric_op *op = entry.op_context ? ((struct fabric_part *)entry.op_context)->op : NULL;
    if (!op) {
        return true;
    }
    if (source->efa && !op->endpoint->failure) {
        op->endpoint->provider_error = entry.prov_errno;
    }
    fabric_part_ended(op, status_of(&entry));
    if (source->efa) {
        efa_on_failure(source->efa, op, entry.err);
    }
    return true;
}

/* Returns whether there may be more. Entries without a context are of the peer's own making. */
static bool read_batch(struct fabric_source *source, bool thorough) {
    struct fi_cq_data_entry entries[BATCH];
    fi_addr_t senders[BATCH];
    ssize_t count = source->datagrams ? fi_cq_readfrom(source->queue, entries, BATCH, senders)
                                      : fi_cq_read(source->queue, entries, BATCH);
    if (count == -FI_EAVAIL) {
        return read_failure(source);
    }
    bool ours = false;
    for (ssize_t i = 0; i < count; i++) {
        const struct fabric_part *part = entries[i].op_context;
        if (!part || (entries[i].flags & FI_REMOTE_WRITE)) {
            continue;
        }
        if (!part->op) {
            efa_on_swept(source->efa);
        } else {
            ours = true;
            if (part->op->work.opcode == RR_RECEIVE) {
                fabric_op_arrived(part->op, &entries[i]);
                part->op->work.peer =
                    source->datagrams ? senders[i] + 1 : 0; /* unknown is all ones */
            }
            fabric_part_ended(part->op, 0);
        }
    }
    source->idle_polls = ours ? 0 : source->idle_polls + 1;
    return thorough ? count > 0 : ours && count == BATCH;
}

void fabric_source_poll(struct fabric_source *source) {
    while (read_batch(source, false)) {
    }
    if (source->efa) {
        efa_poll(source->efa);
    }
}

void fabric_source_drain(struct fabric_source *source) {
    while (read_batch(source, true)) {
    }
}
