/*
 * usage: shm_fuzz SEED ROUNDS
 * Gives the shm transport what a corrupt peer could write: slots, its count of consumed slots,
 * window entries and control messages. Every buffer has its exact size, so the sanitizers see a
 * stray byte.
 */
#include "../../native/memory/memory.h"
#include "../../native/transport/shm/shm.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#define CHECK(condition) check(condition, #condition, __LINE__)
#define MAPPED 256U
#define FILE_BYTES 4096U
#define FEW_DESCRIPTORS 256

static uint64_t state;
static uint64_t round_number;

static void check(bool holds, const char *condition, int line) {
    if (!holds) {
        (void)fprintf(stderr, "round %lu, line %d: not %s\n", round_number, line, condition);
        abort();
    }
}

static uint64_t below(uint64_t bound) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (state >> 33) % bound;
}

/* Mostly `valid`; else a value beside `limit`, or beside a place where numbers wrap. */
static uint64_t mostly(uint64_t valid, uint64_t limit) {
    const uint64_t edges[] = {0,         valid,     limit,    limit, limit - valid,
                              1UL << 31, 1UL << 32, 1UL << 63};
    return below(4) ? valid : edges[below(sizeof edges / sizeof *edges)] + below(5) - 2;
}

static struct rr_wr work_of(enum rr_opcode opcode, uint64_t length) {
    struct rr_wr work = {.opcode = opcode, .segment_count = 2};
    work.segments[0].length = below(length + 1);
    work.segments[1].length = length - work.segments[0].length;
    for (int i = 0; i < work.segment_count; i++) {
        work.segments[i].address = calloc(1, work.segments[i].length);
    }
    return work;
}

static void free_work(const struct rr_wr *work) {
    free(work->segments[0].address);
    free(work->segments[1].address);
}

/* Each of these returns whether the transport took the input. */
static bool fuzz_slots(struct shm_endpoint *endpoint) {
    uint64_t room = below(1024);
    struct rr_wr receive = work_of(RR_RECEIVE, room);
    struct rr_wc out = {0};
    int result = 0;
    endpoint->receives.progress = 0;
    while (result == 0) {
        struct shm_slot *slot = &endpoint->theirs->slots[endpoint->consumed % SHM_SLOTS];
        slot->flags = mostly(below(2) * SHM_MORE_FRAGMENTS, RR_WAS_WRITE);
        slot->length = mostly(below(300), below(2) ? SHM_INLINE_BYTES : room);
        slot->bulk_offset = mostly(SHM_BULK_BYTES - slot->length, SHM_BULK_BYTES);
        result = shm_ring_receive(endpoint, &receive, &out);
    }
    CHECK(result == 1 || result == -EPROTO || result == -EMSGSIZE);
    CHECK(result < 0 || (out.flags & RR_WAS_WRITE) || out.length <= room);
    free_work(&receive);
    return result == 1;
}

static bool fuzz_consumed(struct shm_endpoint *endpoint) {
    struct rr_wr send = work_of(RR_SEND, below(below(4) ? 200 : SHM_MAX_FRAGMENT));
    endpoint->theirs->consumed =
        mostly(below(64) ? endpoint->peer_consumed : endpoint->produced, endpoint->produced);
    endpoint->sends.progress = 0;
    int result = shm_ring_send(endpoint, &send);
    CHECK(result == SHM_DONE || result == SHM_NEEDS_ROOM || result == -EPROTO);
    CHECK(endpoint->produced - endpoint->peer_consumed <= SHM_SLOTS);
    free_work(&send);
    return result != -EPROTO;
}

static int touch_window(struct shm_endpoint *endpoint, uint64_t memory_id, uint64_t bytes) {
    enum rr_opcode opcode = RR_WRITE + below(RR_FLUSH - RR_WRITE + 1);
    uint64_t length = opcode <= RR_READ ? 1 + below(64) : 8;
    struct rr_wr work = work_of(opcode, length);
    work.remote_key = mostly(1, SHM_WINDOWS);
    work.operand = length;
    struct shm_window_entry *entry = &endpoint->theirs->windows[work.remote_key % SHM_WINDOWS];
    entry->key = mostly(work.remote_key, 0);
    entry->memory_id = mostly(memory_id, 0);
    entry->memory_offset = mostly(bytes - 64, bytes);
    entry->length = mostly(64, bytes);
    entry->address = mostly(4096, 0);
    entry->access = mostly(UINT8_MAX, 0);
    work.remote_address = mostly(entry->address + entry->length - length, entry->address);
    uint64_t budget = UINT32_MAX;
    endpoint->sends.progress = 0;
    int result = shm_remote_execute(endpoint, &work, &budget);
    CHECK(result == SHM_DONE || result == -EACCES || result == -EINVAL || result == -EPROTO);
    CHECK(endpoint->ours->active_rkey == 0);
    free_work(&work);
    return result;
}

static bool fuzz_windows(struct shm_endpoint *endpoint) {
    struct shm_pages pages = {.length = MAPPED, .address = calloc(1, MAPPED)};
    struct shm_mapping mapping = {.memory_id = 1, .pages = &pages};
    rr_list_init(&mapping.node);
    rr_list_append(&endpoint->peer_mappings, &mapping.node);
    int result = touch_window(endpoint, 1, MAPPED);
    rr_list_remove(&mapping.node);
    free(pages.address);
    return result == SHM_DONE;
}

static int peer_socket;

static void send_ctrl_msg(void) {
    struct shm_ctrl_msg ctrl_msg = {.kind = mostly(SHM_DOORBELL + below(3), SHM_FORGET),
                                    .memory_id = mostly(1, 0),
                                    .length = mostly(FILE_BYTES, FILE_BYTES)};
    if (below(4) == 0) {
        uint8_t bytes[sizeof ctrl_msg + 8] = {0};
        ctrl_msg.magic = mostly(SHM_MAGIC, 0);
        ctrl_msg.version = mostly(SHM_VERSION, 0);
        memcpy(bytes, &ctrl_msg, sizeof ctrl_msg);
        CHECK(send(peer_socket, bytes, 1 + below(sizeof bytes), 0) > 0);
        return;
    }
    /* A file without seals could shrink under its mapping. */
    int fd = below(8) ? rr_memfd_create("fuzz", FILE_BYTES) : memfd_create("fuzz", 0);
    CHECK(shm_ctrl_msg_send(peer_socket, &ctrl_msg, below(sizeof ctrl_msg.data),
                            below(8) ? fd : -1) == 0);
    close(fd);
}

static bool fuzz_ctrl_msgs(struct shm_endpoint *endpoint) {
    int result = 0;
    for (int i = 0; i < 3 && result == 0; i++) {
        send_ctrl_msg();
        result = shm_endpoint_read_ctrl_msgs(endpoint);
        CHECK(result == 0 || result == -EPROTO);
        (void)touch_window(endpoint, 1, FILE_BYTES);
    }
    shm_remote_free(endpoint);
    CHECK(endpoint->peer_mapping_count == 0);
    return result == 0;
}

static int open_descriptors(void) {
    int count = 0;
    for (int fd = 0; fd < FEW_DESCRIPTORS; fd++) {
        count += fcntl(fd, F_GETFD) >= 0;
    }
    return count;
}

static void run(const char *name, bool (*fuzz)(struct shm_endpoint *), uint64_t rounds) {
    int descriptors = open_descriptors();
    int sockets[2];
    CHECK(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0, sockets) == 0);
    peer_socket = sockets[1];
    struct shm_endpoint *endpoint = shm_endpoint_new(sockets[0]);
    endpoint->ours = aligned_alloc(alignof(struct shm_side), sizeof(struct shm_side));
    endpoint->theirs = aligned_alloc(alignof(struct shm_side), sizeof(struct shm_side));
    memset(endpoint->ours, 0, sizeof(struct shm_side));
    memset(endpoint->theirs, 0, sizeof(struct shm_side));
    uint64_t taken = 0;
    for (round_number = 0; round_number < rounds; round_number++) {
        taken += fuzz(endpoint);
    }
    (void)printf("%s: %lu of %lu taken\n", name, taken, rounds);
    CHECK(taken > 0 && taken < rounds);
    free(endpoint->ours);
    free(endpoint->theirs);
    shm_endpoint_close(&endpoint->base);
    close(peer_socket);
    CHECK(open_descriptors() == descriptors);
}

int main(int count, char **arguments) {
    CHECK(count == 3);
    state = strtoull(arguments[1], NULL, 10);
    uint64_t rounds = strtoull(arguments[2], NULL, 10);
    run("slots", fuzz_slots, rounds);
    run("consumed", fuzz_consumed, rounds);
    run("windows", fuzz_windows, rounds);
    run("notes", fuzz_ctrl_msgs, rounds);
    return 0;
}
