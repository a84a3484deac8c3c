/*
 * What the two processes of a shm connection share: one memfd that the client makes, and the
 * control messages on their Unix socket. Side 0 is the client. Everything read from here is copied,
 * then checked.
 */
#ifndef RR_SHM_LAYOUT_H
#define RR_SHM_LAYOUT_H

#include "rr_records.h"

#include <stdalign.h>
#include <stdatomic.h>

#define SHM_MAGIC 0x6d687372U
#define SHM_VERSION 2

#define SHM_LINE 64
#define SHM_SLOTS 64U
#define SHM_INLINE_BYTES 112U
#define SHM_BULK_BYTES (512U << 10)
#define SHM_MAX_FRAGMENT (SHM_BULK_BYTES / 4)
#define SHM_WINDOWS 16384U
#define SHM_PACKET_RING_BYTES (4U << 20)
#define SHM_LARGEST_PAGE (64U << 10)

/* A slot's flags are these and `enum rr_flag`. */
#define SHM_MORE_FRAGMENTS (1U << 8)

/* One fragment of a send, or the immediate of a write. */
struct shm_slot {
    _Atomic uint32_t
        sequence; /* the slot's position plus one; releases the rest, and the payload */
    uint32_t flags;
    uint32_t length;
    uint32_t immediate;
    union {
        uint8_t payload[SHM_INLINE_BYTES];
        uint32_t bulk_offset; /* when the payload is longer */
    };
};

struct shm_window_entry {
    _Atomic uint64_t key; /* 0 while unbound; releases the rest */
    uint64_t memory_id;
    uint64_t memory_offset;
    uint64_t address;
    uint64_t length;
    uint64_t access;
};

enum shm_wake { SHM_WAKE_ON_SLOT = 1 << 0, SHM_WAKE_ON_ROOM = 1 << 1 };

/* What one side writes. Pairs of lines are kept apart because CPUs fetch them together. */
struct shm_side {
    alignas(2 * SHM_LINE) _Atomic uint32_t wake; /* the peer clears it, and rings the doorbell */
    _Atomic uint32_t closed;
    alignas(2 * SHM_LINE) _Atomic uint32_t consumed;    /* of the peer's slots */
    alignas(2 * SHM_LINE) _Atomic uint64_t active_rkey; /* the peer's key in use right now, or 0 */
    alignas(2 * SHM_LINE) struct shm_slot slots[SHM_SLOTS];
    struct shm_window_entry windows[SHM_WINDOWS];
    alignas(2 * SHM_LINE) uint8_t bulk[SHM_BULK_BYTES];
};

struct shm_shared {
    struct shm_side sides[2];
    uint8_t to_page[SHM_LARGEST_PAGE - 2 * sizeof(struct shm_side) % SHM_LARGEST_PAGE];
    /* A Connection's packets, which only Java reads and writes: see SharedRings. */
    uint8_t packet_rings[2][SHM_PACKET_RING_BYTES];
};

enum shm_ctrl_msg_kind {
    SHM_HELLO = 1, /* with the descriptor of the `shm_shared` */
    SHM_ACCEPT,
    SHM_REJECT,
    SHM_DOORBELL,
    SHM_SHARE,  /* with the descriptor of `memory_id`, which has `length` bytes */
    SHM_FORGET, /* unmap `memory_id` */
    SHM_PACKET_DOORBELL,
};

/* One packet on the socket. Private data, where there is some, makes up the rest of the packet. */
struct shm_ctrl_msg {
    uint32_t magic;
    uint16_t version;
    uint16_t kind;
    uint64_t memory_id;
    uint64_t length;
    uint8_t data[RR_MAX_PRIVATE_DATA];
};

static_assert(sizeof(struct shm_slot) == 2UL * SHM_LINE, "a slot is two cache lines");
static_assert(ATOMIC_LONG_LOCK_FREE == 2, "atomics must work between processes");

#endif
