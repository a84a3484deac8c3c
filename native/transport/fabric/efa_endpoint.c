/*
 * An endpoint of the efa provider. It takes one of the device's few queue pairs and tens of MiB, so
 * all of a poller's connections are members of one: each is a peer's address and a tag. One of ours
 * whose sends wait for the peer's receives could not leave it, and so is the only member of its
 * own.
 */
#include "rdm.h"

#include <rdma/fi_tagged.h>
#include <stdlib.h>
#include <string.h>

/* These count packets of about 9 KB, of which a message has many. */
#define SHARED_SENDS 2048
#define SHARED_RECEIVES 512
#define OWN_SENDS 256
#define OWN_RECEIVES 256

/* A paused peer keeps the packets that are on their way to it, and must leave some for the others.
 */
#define PACKET_PAYLOAD 8192
#define MAX_PEER_LOAD 128
#define MAX_LOAD_OF_BUSY_PEERS (SHARED_SENDS / 2)

/* Peers are never forgotten, since both ends number their messages. */
#define MAX_PEERS 4096

/* No message of a connection is longer. */
#define SCRATCH_SIZE (64 << 10)
#define POLLS_PER_SWEEP 1024

/* They come about a millisecond apart. */
#define STOP_ATTEMPTS 50
#define STOP_ATTEMPTS_AMONG_OTHERS 10000
#define STOP_ATTEMPTS_FOR_DEVICE 30000

/* A peer whose messages and ours are no longer numbered alike. A client knows only its host. */
struct efa_ban {
    struct efa_ban *next;
    struct sockaddr_storage name;
    struct rr_address host;
};

struct efa_endpoint {
    struct rr_list node;
    struct efa_ban *bans;
    uint32_t ban_count;
    struct fabric_provider_cq provider_cq;
    struct fabric_cq *cq;
    struct fid_ep *ep;
    struct fid_av *peers;
    struct fid_eq *faults;
    struct rr_list members;
    uint32_t tags_given;
    uint32_t load;
    uint32_t peer_loads[MAX_PEERS];

    /* For messages to members that have left, which the provider would keep for ever. */
    struct fabric_part sweeper;
    struct fid_mr *scratch_mr;
    uint32_t polls_since_sweep;
    uint8_t scratch[];
};

#define FOR_MEMBERS(efa, member)                                                                   \
    for (struct rdm_endpoint * (member) = member_at((efa), (efa)->members.next); (member);         \
         (member) = member_at((efa), (member)->membership.next))

static struct rdm_endpoint *member_at(const struct efa_endpoint *efa, struct rr_list *node) {
    return node == &efa->members ? NULL : RR_CONTAINER(node, struct rdm_endpoint, membership);
}

/* Its members stay, and new connections get another. */
static void retire(struct efa_endpoint *efa) { rr_list_remove(&efa->node); }

static void ban(struct efa_endpoint *efa, const struct rdm_endpoint *member) {
    struct efa_ban *ban = efa->ban_count++ < MAX_PEERS ? calloc(1, sizeof *ban) : NULL;
    if (!ban) {
        retire(efa);
        return;
    }
    ban->name = member->theirs;
    rr_address_print((const struct sockaddr *)&member->common.remote, &ban->host);
    ban->next = efa->bans;
    efa->bans = ban;
}

static bool bans(const struct efa_endpoint *efa, const struct rdm_endpoint *member) {
    static const struct sockaddr_storage unknown;
    struct rr_address host = {0};
    rr_address_print((const struct sockaddr *)&member->common.remote, &host);
    bool named = memcmp(&member->theirs, &unknown, sizeof unknown) != 0;
    const struct efa_ban *ban = efa->bans;
    while (ban && (named ? memcmp(&ban->name, &member->theirs, sizeof unknown)
                         : strcmp(ban->host.host, host.host)) != 0) {
        ban = ban->next;
    }
    return ban != NULL;
}

static struct efa_endpoint *choose(const struct rdm_endpoint *member) {
    const struct rr_list *all = &member->common.cq->efa_endpoints;
    struct rr_list *node = all->next;
    while (node != all && bans(RR_CONTAINER(node, struct efa_endpoint, node), member)) {
        node = node->next;
    }
    return node == all ? NULL : RR_CONTAINER(node, struct efa_endpoint, node);
}

static void destroy(struct efa_endpoint *efa) {
    retire(efa);
    while (efa->bans) {
        struct efa_ban *ban = efa->bans;
        efa->bans = ban->next;
        free(ban);
    }
    FABRIC_CLOSE(efa->ep);
    FABRIC_CLOSE(efa->scratch_mr);
    FABRIC_CLOSE(efa->provider_cq.queue);
    FABRIC_CLOSE(efa->faults);
    FABRIC_CLOSE(efa->peers);
    free(efa);
}

static int enable(struct efa_endpoint *efa, const struct fabric_domain *domain, bool shared) {
    struct fi_info *info = fi_dupinfo(domain->provider_info->info);
    if (!info) {
        return -ENOMEM;
    }
    info->tx_attr->size = shared ? SHARED_SENDS : OWN_SENDS;
    info->rx_attr->size = shared ? SHARED_RECEIVES : OWN_RECEIVES;
    int error = fabric_ep_open(domain, info, &efa->provider_cq, &efa->peers->fid, &efa->ep);
    fi_freeinfo(info);
    /* Without an event queue, a fault that no operation can report calls abort(). */
    error = error ? error : fi_ep_bind(efa->ep, &efa->faults->fid, 0);
    return fabric_errno(error ? error : fi_enable(efa->ep));
}

static int create(const struct fabric_endpoint *first, bool shared, struct efa_endpoint **out) {
    const struct fabric_domain *domain = first->domain;
    struct efa_endpoint *efa = calloc(1, sizeof *efa + (shared ? SCRATCH_SIZE : 0));
    if (!efa) {
        return -ENOMEM;
    }
    efa->cq = first->cq;
    rr_list_init(&efa->members);
    rr_list_init(&efa->node);
    struct fid_eq *faults = NULL;
    int error = fabric_errno(fi_eq_open(domain->fabric, &(struct fi_eq_attr){0}, &faults, NULL));
    efa->faults = error ? NULL : faults;
    error = error ? error : fabric_table_open(domain, &efa->peers);
    error = error ? error
                  : fabric_provider_cq_open(&efa->provider_cq, domain, OWN_SENDS + OWN_RECEIVES);
    if (!error && shared) {
        error = fabric_register(domain, efa->scratch, SCRATCH_SIZE, FI_RECV, &efa->scratch_mr);
    }
    error = error ? error : enable(efa, domain, shared);
    if (error) {
        destroy(efa);
        return error;
    }
    efa->provider_cq.efa = efa;
    if (shared) {
        rr_list_append(&efa->cq->efa_endpoints, &efa->node);
    }
    *out = efa;
    return 0;
}

int efa_join(struct rdm_endpoint *member) {
    struct fabric_endpoint *common = &member->common;
    bool shares = common->base.capabilities & RR_BUFFERS_SENDS;
    struct efa_endpoint *efa = shares ? choose(member) : NULL;
    int error = efa ? 0 : create(common, shares, &efa);
    if (error || !efa) {
        return error;
    }
    (void)fabric_provider_cq_join(&efa->provider_cq,
                                  common->cq); /* it has no descriptor to fail on */
    rr_list_append(&efa->members, &member->membership);
    member->efa = efa;
    common->provider_cq = &efa->provider_cq;
    common->ep = efa->ep;
    common->receives.tag = efa->tags_given++;
    if (efa->tags_given == 0) {
        retire(efa);
    }
    return 0;
}

int efa_meet(struct rdm_endpoint *member) {
    struct efa_endpoint *efa = member->efa;
    struct fabric_endpoint *common = &member->common;
    if (bans(efa, member)) {
        ban(efa, member); /* we knew it as another host; the next attempt goes elsewhere */
        return -ECONNRESET;
    }
    if (fi_av_insert(efa->peers, &member->theirs, 1, &common->peer, 0, NULL) != 1) {
        return -EPROTO;
    }
    if (common->peer + 1 >= MAX_PEERS) {
        retire(efa);
    }
    fabric_queues_push(common);
    return 0;
}

bool efa_admits(const struct fabric_endpoint *endpoint) {
    const struct efa_endpoint *efa = endpoint->provider_cq->efa;
    uint32_t load = efa ? efa->peer_loads[endpoint->peer % MAX_PEERS] : 0;
    return load == 0 || !efa->scratch_mr ||
           (load < MAX_PEER_LOAD && efa->load < MAX_LOAD_OF_BUSY_PEERS);
}

void efa_count(const struct fabric_op *op, int parts) {
    struct efa_endpoint *efa = op->endpoint->provider_cq->efa;
    if (efa && op->work.opcode != RR_RECEIVE) {
        uint64_t bytes = op->work.opcode == RR_SEND ? rr_wr_length(&op->work) : 0;
        uint32_t packets = (uint32_t)parts * (uint32_t)(1 + bytes / PACKET_PAYLOAD);
        efa->peer_loads[op->endpoint->peer % MAX_PEERS] += packets;
        efa->load += packets;
    }
}

/* The failure is no operation's, so the end of the socket reports it, to both ends. */
static void cut(struct rdm_endpoint *member, int status) {
    if (!member->common.failure) {
        member->common.failure = status;
        member->common.failure_reported = true;
        (void)shutdown(member->oob_conn.fd_handler.fd, SHUT_RDWR);
    }
}

/* Ends the members that have this peer; or all, for FI_ADDR_UNSPEC. */
static void cut_all(struct efa_endpoint *efa, fi_addr_t peer, int status) {
    if (peer == FI_ADDR_UNSPEC) {
        retire(efa);
    }
    FOR_MEMBERS(efa, member) {
        if (member->common.peer == peer && !bans(efa, member)) {
            ban(efa, member);
        }
        if (peer == FI_ADDR_UNSPEC || member->common.peer == peer) {
            cut(member, status);
        }
    }
}

/* Takes all their work from the provider, which has no way to give back only one member's. */
static void evict(struct efa_endpoint *efa, fi_addr_t peer) {
    cut_all(efa, peer, -ECONNRESET);
    FOR_MEMBERS(efa, member) {
        if (peer == FI_ADDR_UNSPEC || member->common.peer == peer) {
            fabric_queues_cancel(&member->common);
        }
    }
    if (peer == FI_ADDR_UNSPEC) {
        FABRIC_CLOSE(efa->ep);
        efa->ep = NULL;
    } else {
        (void)fi_av_remove(efa->peers, &peer, 1, 0);
    }
    fabric_provider_cq_drain(&efa->provider_cq);
    FOR_MEMBERS(efa, member) {
        if (peer == FI_ADDR_UNSPEC || member->common.peer == peer) {
            fabric_queues_abandon(&member->common);
            member->common.peer = FI_ADDR_UNSPEC; /* the provider gives its number to the next */
        }
    }
}

void efa_on_failure(struct efa_endpoint *efa, const struct fabric_op *op, int error) {
    /* A peer that is still there would wait for the lost message, with all later ones behind it. */
    if (op->work.opcode == RR_SEND && error != FI_ENOTCONN && efa->scratch_mr) {
        cut_all(efa, op->endpoint->peer, -ECONNRESET);
    }
}

void efa_on_swept(struct efa_endpoint *efa) { efa->polls_since_sweep = POLLS_PER_SWEEP; }

/* A connection sends only into posted receives. So once those are, what has found none is stray. */
static void sweep(struct efa_endpoint *efa) {
    efa->polls_since_sweep = 0;
    FOR_MEMBERS(efa, member) {
        if (!member->common.failure && !rr_list_alone(&member->common.receives.waiting)) {
            return;
        }
    }
    if (fi_trecv(efa->ep, efa->scratch, SCRATCH_SIZE, fi_mr_desc(efa->scratch_mr), FI_ADDR_UNSPEC,
                 0, UINT64_MAX, &efa->sweeper) == 0) {
        (void)fi_cancel(&efa->ep->fid, &efa->sweeper);
    }
}

void efa_poll(struct efa_endpoint *efa) {
    struct fi_eq_err_entry fault = {0};
    if (fi_eq_readerr(efa->faults, &fault, 0) > 0) {
        /* The provider gives either sign. */
        cut_all(efa, FI_ADDR_UNSPEC, fault.err ? fabric_errno(-abs(fault.err)) : -EIO);
    }
    if (efa->ep && efa->scratch_mr && efa->polls_since_sweep++ >= POLLS_PER_SWEEP) {
        sweep(efa);
    }
}

static bool is_alone(const struct rdm_endpoint *member) {
    return member->membership.next == member->membership.previous;
}

/* Cancels what can be, and returns whether the provider still has some of the member's work. */
static bool is_held(struct rdm_endpoint *member) {
    if (is_alone(member)) {
        return false; /* closing the provider's endpoint will end it all */
    }
    fabric_queues_cancel(&member->common);
    fabric_provider_cq_drain(&member->efa->provider_cq);
    return fabric_queues_have_open(&member->common, ~0U);
}

/* The device goes on with a read or a write whatever the provider forgets. */
static bool device_works_for(const struct efa_endpoint *efa, fi_addr_t peer) {
    FOR_MEMBERS(efa, member) {
        if (member->common.peer == peer &&
            fabric_queues_have_open(&member->common, 1U << RR_READ | 1U << RR_WRITE)) {
            return true;
        }
    }
    return false;
}

static bool others_need(const struct efa_endpoint *efa, fi_addr_t peer) {
    FOR_MEMBERS(efa, member) {
        if (member->common.peer == peer && !member->common.failure) {
            return true;
        }
    }
    return false;
}

int efa_stop(struct rdm_endpoint *member) {
    if (!is_held(member)) {
        return 0;
    }
    struct efa_endpoint *efa = member->efa;
    fi_addr_t peer = member->common.peer;
    if (++member->stop_attempts == STOP_ATTEMPTS_AMONG_OTHERS) {
        cut_all(efa, peer, -ECONNRESET);
    }
    bool waits = member->stop_attempts < STOP_ATTEMPTS || others_need(efa, peer) ||
                 (member->stop_attempts < STOP_ATTEMPTS_FOR_DEVICE && device_works_for(efa, peer));
    return waits ? -EINPROGRESS : 0;
}

void efa_leave(struct rdm_endpoint *member) {
    struct efa_endpoint *efa = member->efa;
    struct fabric_endpoint *common = &member->common;
    if (is_held(member)) {
        evict(efa, device_works_for(efa, common->peer) ? FI_ADDR_UNSPEC : common->peer);
    }
    fabric_provider_cq_leave(&efa->provider_cq, efa->cq);
    rr_list_remove(&member->membership);
    common->provider_cq = NULL;
    common->ep = NULL;
    if (rr_list_alone(&efa->members)) {
        destroy(efa);
    }
}
