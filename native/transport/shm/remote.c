/* One-sided operations: the initiator checks the peer's key, then does the copy itself. */

#include "shm.h"

#include <errno.h>
#include <stdlib.h>

#define MAX_PEER_MAPPINGS (2 * SHM_WINDOWS)

int shm_remote_map(struct shm_endpoint *endpoint, const struct shm_ctrl_msg *ctrl_msg, int fd) {
    if ((fd < 0 && fd != -EMFILE) || ctrl_msg->length == 0 ||
        endpoint->peer_mapping_count == MAX_PEER_MAPPINGS) {
        return -EPROTO;
    }
    struct shm_mapping *mapping = calloc(1, sizeof *mapping);
    if (!mapping) {
        return -ENOMEM;
    }
    int error = fd < 0 ? 0 : shm_pages_get(fd, ctrl_msg, &mapping->pages);
    if (error && error != -ENOMEM) {
        free(mapping);
        return error;
    }
    mapping->memory_id = ctrl_msg->memory_id;

    rr_list_init(&mapping->node);
    rr_list_append(&endpoint->peer_mappings, &mapping->node);
    endpoint->peer_mapping_count++;
    return 0;
}

static void unmap(struct shm_endpoint *endpoint, struct shm_mapping *mapping) {
    if (mapping->pages) {
        shm_pages_put(mapping->pages);
    }
    free(mapping);
    endpoint->peer_mapping_count--;
}

int shm_remote_unmap(struct shm_endpoint *endpoint, uint64_t memory_id) {
    struct shm_mapping *mapping = shm_mapping_find(&endpoint->peer_mappings, memory_id);
    if (!mapping) {
        return -EPROTO;
    }
    rr_list_remove(&mapping->node);
    unmap(endpoint, mapping);
    return 0;
}

void shm_remote_free(struct shm_endpoint *endpoint) {
    while (!rr_list_alone(&endpoint->peer_mappings)) {
        struct rr_list *node = rr_list_pop(&endpoint->peer_mappings);
        unmap(endpoint, RR_CONTAINER(node, struct shm_mapping, node));
    }
}

static uint32_t access_needed(const struct rr_wr *work) {
    switch (work->opcode) {
    case RR_READ:
        return RR_ACCESS_READ;
    case RR_FETCH_ADD:
    case RR_COMPARE_SWAP:
        return RR_ACCESS_ATOMIC;
    case RR_FLUSH:
        return work->flags & RR_PERSISTENT ? RR_ACCESS_PERSIST : RR_ACCESS_FLUSH;
    default:
        return RR_ACCESS_WRITE;
    }
}

static uint64_t remote_length(const struct rr_wr *work) {
    switch (work->opcode) {
    case RR_WRITE:
    case RR_READ:
        return rr_wr_length(work);
    case RR_FLUSH:
        return work->operand;
    default:
        return sizeof(uint64_t);
    }
}

static bool within(uint64_t offset, uint64_t length, uint64_t bound) {
    return offset <= bound && length <= bound - offset;
}

static int find_pages(struct shm_endpoint *endpoint, uint64_t memory_id,
                      const struct shm_pages **out) {
    const struct shm_mapping *mapping = shm_mapping_find(&endpoint->peer_mappings, memory_id);
    if (!mapping) {
        /* The descriptor was sent before the key was published, so it is in the socket. */
        int error = shm_endpoint_read_ctrl_msgs(endpoint);
        mapping = shm_mapping_find(&endpoint->peer_mappings, memory_id);
        if (error) {
            return error;
        }
    }
    *out = mapping ? mapping->pages : NULL;
    return mapping && !mapping->pages ? -EMFILE : 0;
}

/* A key that is dead passes, and fails when it is used. */
int shm_remote_check(struct rr_endpoint *base, uint64_t key) {
    struct shm_endpoint *endpoint = shm_endpoint_of(base);
    const struct shm_window_entry *entry = &endpoint->theirs->windows[key % SHM_WINDOWS];
    const struct shm_pages *pages = NULL;
    return atomic_load(&entry->key) == key ? find_pages(endpoint, entry->memory_id, &pages) : 0;
}

static int locate(struct shm_endpoint *endpoint, const struct rr_wr *work, uint8_t **out) {
    const struct shm_window_entry *entry =
        &endpoint->theirs->windows[work->remote_key % SHM_WINDOWS];
    if (work->remote_key == 0 || atomic_load(&entry->key) != work->remote_key) {
        return -EACCES;
    }
    const volatile struct shm_window_entry *once = entry;
    uint64_t memory_id = once->memory_id;
    uint64_t memory_offset = once->memory_offset;
    uint64_t length = once->length;
    uint64_t offset = work->remote_address - once->address;
    if (!(once->access & access_needed(work)) || !within(offset, remote_length(work), length)) {
        return -EACCES;
    }
    const struct shm_pages *pages = NULL;
    int error = find_pages(endpoint, memory_id, &pages);
    if (error || !pages || !within(memory_offset, length, pages->length)) {
        return error ? error : -EPROTO;
    }
    *out = (uint8_t *)pages->address + memory_offset + offset;
    return 0;
}

static int copy(struct shm_queue *queue, const struct rr_wr *work, uint8_t *remote,
                uint64_t *budget) {
    uint64_t total = rr_wr_length(work);
    uint64_t length = shm_min(total - queue->progress, *budget);
    if (work->opcode == RR_WRITE) {
        shm_gather(remote + queue->progress, work, queue->progress, length);
    } else {
        shm_scatter(work, queue->progress, remote + queue->progress, length);
    }
    *budget -= length;
    queue->progress += length;
    return queue->progress == total ? SHM_DONE : SHM_AGAIN;
}

static int update_word(const struct rr_wr *work, void *remote) {
    _Atomic uint64_t *word = remote;
    if ((uintptr_t)remote % sizeof(uint64_t) != 0) {
        return -EINVAL;
    }
    uint64_t old = work->compare;
    if (work->opcode == RR_ATOMIC_WRITE) {
        atomic_store(word, work->operand);
        return SHM_DONE;
    }
    if (work->opcode == RR_FETCH_ADD) {
        old = atomic_fetch_add(word, work->operand);
    } else {
        (void)atomic_compare_exchange_strong(word, &old, work->operand);
    }
    shm_scatter(work, 0, (const uint8_t *)&old, shm_min(sizeof old, rr_wr_length(work)));
    return SHM_DONE;
}

static int touch(struct shm_endpoint *endpoint, const struct rr_wr *work, uint64_t *budget) {
    if (atomic_load(&endpoint->theirs->closed)) {
        return -ECONNRESET;
    }
    uint8_t *remote = NULL;
    int error = locate(endpoint, work, &remote);
    if (error) {
        return error;
    }
    switch (work->opcode) {
    case RR_WRITE:
    case RR_READ:
        return copy(&endpoint->sends, work, remote, budget);
    case RR_FLUSH:
        return SHM_DONE; /* the fence before this has made the earlier writes visible */
    default:
        return update_word(work, remote);
    }
}

int shm_remote_execute(struct shm_endpoint *endpoint, const struct rr_wr *work, uint64_t *budget) {
    /* As on a device, an empty transfer needs no key. A write may be back here for its immediate.
     */
    if ((work->opcode == RR_WRITE || work->opcode == RR_READ) &&
        endpoint->sends.progress == rr_wr_length(work)) {
        return SHM_DONE;
    }
    /*
     * Pairs with the owner's invalidating and closing, which then wait for us. The fence also puts
     * this operation after the ones before it.
     */
    atomic_store_explicit(&endpoint->ours->active_rkey, work->remote_key, memory_order_release);
    atomic_thread_fence(memory_order_seq_cst);
    int step = touch(endpoint, work, budget);
    atomic_store_explicit(&endpoint->ours->active_rkey, 0, memory_order_release);
    return step;
}
