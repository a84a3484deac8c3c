/* Work records into the provider's calls. */
#include "fabric.h"

#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>

/*
 * A provider's own write with data takes no receive, and tells neither its length nor its
 * connection. So ours is a write, and then an empty message whose 64 bits of data are this bit, the
 * length of the write and the immediate.
 */
#define DATA_WAS_WRITE (1ULL << 63)
#define DATA_LENGTH_SHIFT 32
#define DATA_LENGTH_MASK 0x7fffffffU

struct vector {
    struct iovec parts[RR_MAX_SEGMENTS + 1];
    void *descriptors[RR_MAX_SEGMENTS + 1];
    size_t count;
};

static void add(struct vector *vector, void *address, size_t length, void *descriptor) {
    if (length > 0) {
        vector->parts[vector->count] = (struct iovec){.iov_base = address, .iov_len = length};
        vector->descriptors[vector->count++] = descriptor;
    }
}

static void add_segments(struct vector *vector, const struct rr_wr *work) {
    for (unsigned i = 0; i < work->segment_count; i++) {
        const struct rr_sge *segment = &work->segments[i];
        if (segment->length > 0) {
            const struct fabric_registration *registration = (const void *)segment->registration;
            struct fid_mr *mr = registration ? registration->mr : NULL;
            add(vector, segment->address, segment->length, mr ? fi_mr_desc(mr) : NULL);
        }
    }
}

/* Some providers follow the pointers of any array that they are given. */
static void **descriptors_of(struct vector *vector) {
    for (size_t i = 0; i < vector->count; i++) {
        if (vector->descriptors[i]) {
            return vector->descriptors;
        }
    }
    return NULL;
}

/* What a kernel says of one destination. The datagram is lost, and the endpoint is unharmed. */
static bool is_undeliverable(ssize_t result) {
    return result == -ENETUNREACH || result == -EHOSTUNREACH || result == -EPERM ||
           result == -EACCES || result == -EINVAL;
}

static int begun(struct fabric_op *op, ssize_t result) {
    if (result == 0) {
        op->parts_begun++;
        op->parts_open++;
        efa_count(op, 1);
    }
    return fabric_errno(result);
}

static ssize_t call_tagged(const struct fabric_endpoint *endpoint, const struct fi_msg *message,
                           const struct fabric_queue *queue, uint64_t flags) {
    /* Anybody can send to such an endpoint, and only the peer knows the tags. */
    struct fi_msg_tagged tagged = {.msg_iov = message->msg_iov,
                                   .desc = message->desc,
                                   .iov_count = message->iov_count,
                                   .addr = message->addr,
                                   .tag = ((uint64_t)queue->tag << 32 | queue->messages) &
                                          endpoint->provider_info->tag_mask,
                                   .context = message->context,
                                   .data = message->data};
    return queue == &endpoint->sends ? fi_tsendmsg(endpoint->ep, &tagged, flags)
                                     : fi_trecvmsg(endpoint->ep, &tagged, flags);
}

static fi_addr_t address_of(const struct fabric_endpoint *endpoint, const struct rr_wr *work) {
    if (work->opcode == RR_RECEIVE) {
        return endpoint->provider_info->on_efa ? endpoint->peer : FI_ADDR_UNSPEC;
    }
    return endpoint->provider_info->ep_ops == &fabric_dgram_ops ? work->peer - 1 : endpoint->peer;
}

static int begin_message(struct fabric_op *op) {
    struct fabric_endpoint *endpoint = op->endpoint;
    const struct rr_wr *work = &op->work;
    bool sends = work->opcode != RR_RECEIVE;
    bool datagrams = endpoint->provider_info->ep_ops == &fabric_dgram_ops;
    struct vector vector = {0};
    add(&vector, op->prefix, endpoint->provider_info->prefix, op->prefix_descriptor);
    struct fi_msg message = {.msg_iov = vector.parts,
                             .addr = address_of(endpoint, work),
                             .context = &op->parts[op->parts_begun],
                             .data = work->immediate};
    if (work->opcode == RR_WRITE) {
        message.data |= DATA_WAS_WRITE | rr_wr_length(work) << DATA_LENGTH_SHIFT;
    } else {
        add_segments(&vector, work);
    }
    if (sends && vector.count == 0) {
        vector.parts[vector.count++].iov_base = op; /* the verbs provider needs room for one part */
    }
    message.iov_count = vector.count;
    message.desc =
        endpoint->provider_info->prefix > 0 ? vector.descriptors : descriptors_of(&vector);
    uint64_t flags = FI_COMPLETION;
    if (sends) {
        flags |=
            (work->flags & RR_IMMEDIATE ? FI_REMOTE_CQ_DATA : 0) |
            (work->flags & RR_INLINE ? FI_INJECT : 0) |
            (datagrams || (endpoint->base.capabilities & RR_BUFFERS_SENDS) ? 0
                                                                           : FI_DELIVERY_COMPLETE);
    }
    struct fabric_queue *queue = sends ? &endpoint->sends : &endpoint->receives;
    ssize_t result = endpoint->provider_info->ep_ops == &fabric_rdm_ops
                         ? call_tagged(endpoint, &message, queue, flags)
                     : sends ? fi_sendmsg(endpoint->ep, &message, flags)
                             : fi_recvmsg(endpoint->ep, &message, flags);
    queue->messages += result == 0;
    return datagrams && sends && is_undeliverable(result) ? 0 : begun(op, result);
}

void fabric_op_arrived(struct fabric_op *op, const struct fi_cq_data_entry *entry) {
    size_t prefix = op->endpoint->provider_info->prefix;
    op->length = entry->len > prefix ? entry->len - prefix : 0;
    op->work.flags = 0;
    op->endpoint->has_received = true;
    if (entry->flags & FI_REMOTE_CQ_DATA) {
        op->work.flags = RR_IMMEDIATE;
        op->work.immediate = (uint32_t)entry->data;
        if (entry->data & DATA_WAS_WRITE) {
            op->work.flags |= RR_WAS_WRITE;
            op->length = entry->data >> DATA_LENGTH_SHIFT & DATA_LENGTH_MASK;
        }
    }
}

/* Without FI_DELIVERY_COMPLETE, a write that the peer refuses would be reported as a success. */
static int begin_remote(struct fabric_op *op, struct vector *vector,
                        const struct fi_rma_iov *target) {
    const struct fabric_endpoint *endpoint = op->endpoint;
    struct fi_msg_rma message = {.msg_iov = vector->parts,
                                 .desc = descriptors_of(vector),
                                 .iov_count = vector->count,
                                 .addr = endpoint->peer,
                                 .rma_iov = target,
                                 .rma_iov_count = target->len > 0,
                                 .context = &op->parts[0]};
    return begun(op, op->work.opcode == RR_READ
                         ? fi_readmsg(endpoint->ep, &message, FI_COMPLETION)
                         : fi_writemsg(endpoint->ep, &message,
                                       FI_COMPLETION | FI_DELIVERY_COMPLETE |
                                           (op->work.flags & RR_INLINE ? FI_INJECT : 0)));
}

static int begin_transfer(struct fabric_op *op) {
    const struct rr_wr *work = &op->work;
    struct fi_rma_iov target = {
        .addr = work->remote_address, .len = rr_wr_length(work), .key = work->remote_key};
    if (target.len == 0 || op->parts_begun > 0) {
        return 0;
    }
    int error = fabric_needs(op->endpoint->provider_info, FI_MR_RAW)
                    ? fabric_key_find(op->endpoint, &target.key)
                    : 0;
    struct vector vector = {0};
    add_segments(&vector, work);
    return error ? error : begin_remote(op, &vector, &target);
}

/*
 * The tcp provider checks a key when a transfer starts, and then goes on with it whatever becomes
 * of the key. The answer to an empty write comes behind all that has started in either direction.
 */
static int begin_invalidate(struct fabric_op *op) {
    struct fabric_window *window = (struct fabric_window *)op->work.window;
    bool tells = window->mr && fabric_needs(op->endpoint->provider_info, FI_MR_RAW);
    int error = fabric_window_shut(window);
    if (!error && tells) {
        error = fabric_key_withdraw(op->endpoint, window->base.key);
    }
    if (error || !op->endpoint->provider_info->over_tcp) {
        return error;
    }
    return begin_remote(op, &(struct vector){0}, &(struct fi_rma_iov){0});
}

int fabric_op_begin(struct fabric_op *op) {
    int error = 0;
    switch (op->work.opcode) {
    case RR_SEND:
    case RR_RECEIVE:
        return begin_message(op);
    case RR_WRITE:
        error = begin_transfer(op);
        return error || !(op->work.flags & RR_IMMEDIATE) ? error : begin_message(op);
    case RR_READ:
        return begin_transfer(op);
    case RR_BIND:
        return fabric_needs(op->endpoint->provider_info, FI_MR_RAW) ? begun(op, fabric_key_tell(op))
                                                                    : 0;
    case RR_INVALIDATE:
        return begin_invalidate(op);
    default:
        return -EOPNOTSUPP;
    }
}
