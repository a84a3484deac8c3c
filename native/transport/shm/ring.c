/* The slots and the bulk area through which an Endpoint's sends and immediates reach the peer. */
#include "shm.h"

#include <errno.h>
#include <string.h>

#define FIRST_LINE_BYTES (SHM_LINE - offsetof(struct shm_slot, payload))

/* The part of the bulk area that light traffic keeps to. */
#define STRIDE (4U << 10)

void shm_ring_wake_peer(struct shm_endpoint *endpoint, enum shm_wake reason) {
    _Atomic uint32_t *wake = &endpoint->theirs->wake;
    /* Pairs with the peer's arming: it sees what we published, or we see `wake`. */
    atomic_thread_fence(memory_order_seq_cst);
    if ((atomic_load_explicit(wake, memory_order_relaxed) & reason) &&
        atomic_exchange_explicit(wake, 0, memory_order_relaxed)) {
        struct shm_ctrl_msg ctrl_msg = {.kind = SHM_DOORBELL};
        /* A socket too full for this wakes the peer by itself, and any control message makes it
         * poll. */
        (void)shm_ctrl_msg_send(endpoint->socket.fd, &ctrl_msg, 0, -1);
    }
}

/* Where a payload of `length` goes: it never wraps, and starts on a cache line. */
static uint64_t bulk_start(const struct shm_endpoint *endpoint, uint64_t length) {
    uint64_t start = (endpoint->bulk_position + SHM_LINE - 1) & ~(uint64_t)(SHM_LINE - 1);
    uint64_t to_end = SHM_BULK_BYTES - start % SHM_BULK_BYTES;
    return length > to_end ? start + to_end : start;
}

static bool fits(const struct shm_endpoint *endpoint, uint64_t length) {
    return endpoint->produced - endpoint->peer_consumed < SHM_SLOTS &&
           (length <= SHM_INLINE_BYTES ||
            bulk_start(endpoint, length) + length - endpoint->bulk_free <= SHM_BULK_BYTES);
}

/* Returns whether the peer has consumed everything; the bulk area then starts over. */
static bool restart_if_empty(struct shm_endpoint *endpoint) {
    /* Acquires the peer's reads of the bytes that we are about to overwrite. */
    if (atomic_load_explicit(&endpoint->theirs->consumed, memory_order_acquire) !=
        endpoint->produced) {
        return false;
    }
    endpoint->peer_consumed = endpoint->produced;
    endpoint->bulk_position = 0;
    endpoint->bulk_free = 0;
    return true;
}

static int find_room(struct shm_endpoint *endpoint, uint64_t length) {
    if (length > SHM_INLINE_BYTES &&
        (bulk_start(endpoint, length) + length) / STRIDE != endpoint->bulk_position / STRIDE) {
        (void)restart_if_empty(endpoint);
    }
    if (fits(endpoint, length)) {
        return SHM_DONE;
    }
    /* Acquires the peer's reads of the slots that we are about to overwrite. */
    uint32_t consumed = atomic_load_explicit(&endpoint->theirs->consumed, memory_order_acquire);
    if (consumed - endpoint->peer_consumed > endpoint->produced - endpoint->peer_consumed) {
        return -EPROTO;
    }
    if (consumed != endpoint->peer_consumed) {
        endpoint->peer_consumed = consumed;
        endpoint->bulk_free = endpoint->bulk_ends[(consumed - 1) % SHM_SLOTS];
    }
    return fits(endpoint, length) ? SHM_DONE : SHM_NEEDS_ROOM;
}

static struct shm_slot *next_slot(struct shm_endpoint *endpoint) {
    return &endpoint->ours->slots[endpoint->produced % SHM_SLOTS];
}

static void publish(struct shm_endpoint *endpoint, uint32_t flags, uint64_t length,
                    uint32_t immediate) {
    struct shm_slot *slot = next_slot(endpoint);
    slot->flags = flags;
    slot->length = length;
    slot->immediate = immediate;
    endpoint->bulk_ends[endpoint->produced % SHM_SLOTS] = endpoint->bulk_position;
    atomic_store_explicit(&slot->sequence, ++endpoint->produced, memory_order_release);
}

static void fill(struct shm_endpoint *endpoint, const struct rr_wr *work, uint64_t length) {
    struct shm_slot *slot = next_slot(endpoint);
    uint64_t offset = endpoint->sends.progress;
    if (length > SHM_INLINE_BYTES) {
        uint64_t start = bulk_start(endpoint, length);
        shm_gather(&endpoint->ours->bulk[start % SHM_BULK_BYTES], work, offset, length);
        slot->bulk_offset = start % SHM_BULK_BYTES;
        endpoint->bulk_position = start + length;
        return;
    }
    /* The peer spins on the first line, so that one is written last. */
    uint64_t first = shm_min(length, FIRST_LINE_BYTES);
    shm_gather(&slot->payload[first], work, offset + first, length - first);
    shm_gather(slot->payload, work, offset, first);
}

int shm_ring_send(struct shm_endpoint *endpoint, const struct rr_wr *work) {
    uint64_t total = rr_wr_length(work);
    /* A peer that keeps up must not keep us here for the whole of a long send. */
    for (unsigned fragments = 0; fragments < SHM_BULK_BYTES / SHM_MAX_FRAGMENT; fragments++) {
        uint64_t length = shm_min(total - endpoint->sends.progress, SHM_MAX_FRAGMENT);
        int step = find_room(endpoint, length);
        if (step != SHM_DONE) {
            return step;
        }
        fill(endpoint, work, length);
        endpoint->sends.progress += length;
        bool last = endpoint->sends.progress == total;
        publish(endpoint, last ? work->flags & RR_IMMEDIATE : SHM_MORE_FRAGMENTS, length,
                work->immediate);
        if (last) {
            return SHM_DONE;
        }
    }
    return SHM_AGAIN;
}

int shm_ring_notify(struct shm_endpoint *endpoint, const struct rr_wr *work) {
    int step = find_room(endpoint, 0);
    if (step == SHM_DONE) {
        publish(endpoint, RR_IMMEDIATE | RR_WAS_WRITE, rr_wr_length(work), work->immediate);
    }
    return step;
}

bool shm_ring_has_slot(const struct shm_endpoint *endpoint) {
    const struct shm_slot *slot = &endpoint->theirs->slots[endpoint->consumed % SHM_SLOTS];
    /* The two lines then arrive side by side instead of one after the other. */
    __builtin_prefetch(&slot->payload[FIRST_LINE_BYTES]);
    return atomic_load_explicit(&slot->sequence, memory_order_acquire) == endpoint->consumed + 1;
}

int shm_ring_receive(struct shm_endpoint *endpoint, const struct rr_wr *receive,
                     struct rr_wc *out) {
    const struct shm_slot *slot = &endpoint->theirs->slots[endpoint->consumed % SHM_SLOTS];
    const volatile struct shm_slot *once = slot;
    uint32_t flags = once->flags;
    uint64_t length = once->length;
    out->immediate = once->immediate;
    out->flags = flags & (RR_IMMEDIATE | RR_WAS_WRITE);
    if (flags & RR_WAS_WRITE) {
        out->length = length;
        endpoint->consumed++;
        return endpoint->receives.progress == 0 ? 1 : -EPROTO;
    }
    const uint8_t *payload = slot->payload;
    if (length > SHM_INLINE_BYTES) {
        uint64_t offset = once->bulk_offset;
        if (offset + length > SHM_BULK_BYTES) {
            return -EPROTO;
        }
        payload = &endpoint->theirs->bulk[offset];
    }
    if (endpoint->receives.progress + length > rr_wr_length(receive)) {
        return -EMSGSIZE;
    }
    shm_scatter(receive, endpoint->receives.progress, payload, length);
    endpoint->receives.progress += length;
    endpoint->consumed++;
    out->length = endpoint->receives.progress;
    return flags & SHM_MORE_FRAGMENTS ? 0 : 1;
}

void shm_ring_publish_consumed(struct shm_endpoint *endpoint) {
    if (endpoint->consumed != endpoint->consumed_published) {
        endpoint->consumed_published = endpoint->consumed;
        atomic_store_explicit(&endpoint->ours->consumed, endpoint->consumed, memory_order_release);
        shm_ring_wake_peer(endpoint, SHM_WAKE_ON_ROOM);
    }
}
