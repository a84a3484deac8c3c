/* What a device's driver gets wrong or does not tell, by its maker and the version of rdma-core. */
#include "verbs.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#define BROADCOM 0x14e4
#define ALIBABA 0x1ded
#define INTEL 0x8086
#define MELLANOX 0x02c9
#define SOFT_IWARP 0x626d74
#define SOFT_ROCE 0xffffff

#define IMMEDIATES (RR_CAN_WRITE_IMMEDIATE | RR_CAN_SEND_IMMEDIATE)

/* The drivers are released with the library, whose file is named as in libibverbs.so.1.14.44.0. */
uint32_t verbs_library_version(void) {
    Dl_info library;
    char *path = dladdr((void *)ibv_fork_init, &library) ? realpath(library.dli_fname, NULL) : NULL;
    char *rest = path ? strstr(path, "libibverbs.so.1.") : NULL;
    rest = rest ? strchr(rest + strlen("libibverbs.so.1."), '.') : NULL;
    unsigned long major = rest ? strtoul(rest + 1, &rest, 10) : 0;
    unsigned long minor = rest && *rest == '.' ? strtoul(rest + 1, NULL, 10) : 0;
    free(path);
    return VERBS_VERSION(major, minor);
}

/* A bind at the end of the send queue is written past it. Mended by efad77085. */
static bool mlx5_binds_wrongly(uint32_t version) {
    return version < VERBS_VERSION(39, 2) || version == VERBS_VERSION(40, 0);
}

/*
 * The standard has no immediates, and lets a read fill only memory that the peer could write to at
 * any other time too.
 */
static uint32_t lacking_on_iwarp(uint32_t vendor) {
    switch (vendor) {
    case ALIBABA:
        return RR_CAN_READ;
    case INTEL:
        return RR_CAN_READ | RR_CAN_SEND_IMMEDIATE;
    case SOFT_IWARP:
        return IMMEDIATES;
    default:
        return RR_CAN_READ | IMMEDIATES;
    }
}

void verbs_apply_quirks(struct verbs_domain *domain, uint32_t vendor) {
    uint32_t version = verbs_library_version();
    uint32_t lacking = 0;
    if (domain->context->device->transport_type == IBV_TRANSPORT_IWARP) {
        lacking = lacking_on_iwarp(vendor) | RR_EARLY_WINDOWS;
        domain->soft_iwarp =
            vendor == SOFT_IWARP || strncmp(domain->context->device->name, "siw", 3) == 0;
        domain->base.capabilities |=
            RR_BUFFERS_SENDS | (lacking & RR_CAN_READ ? RR_READS_BY_WRITING : 0);
    }
    switch (vendor) {
    case BROADCOM:
        /* 61773a85f: the addend went in the wrong field. 9558f227b: inline data was garbled. */
        lacking |= version < VERBS_VERSION(47, 0) ? RR_CAN_ATOMIC : 0;
        domain->max_inline = version >= VERBS_VERSION(47, 0) && version < VERBS_VERSION(57, 0)
                                 ? 0
                                 : domain->max_inline;
        break;
    case INTEL:
        /* c8b3aca85: a receive could not tell a write from a send. */
        lacking |= version < VERBS_VERSION(44, 0) ? IMMEDIATES : 0;
        break;
    case MELLANOX:
        lacking |= mlx5_binds_wrongly(version) ? RR_CAN_WINDOW : 0;
        break;
    case SOFT_ROCE:
        /* Flush and atomic write exist only in ibv_wr_*, which Broadcom's driver cannot chain. */
        domain->base.capabilities |= RR_BATCH_API | RR_LOSES_RECEIVES;
        domain->soft_roce = true;
        break;
    default:
        break;
    }
    domain->base.capabilities &= ~lacking;
}
