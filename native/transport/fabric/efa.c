/* Asks the efa provider what its device does, since it claims what it only emulates too. */
#include "fabric.h"

#include <rdma/fi_ext.h>

/* Headers before 1.18 lack FI_OPT_EFA_EMULATED_READ and FI_OPT_EFA_EMULATED_WRITE. */
#define EMULATED_READ (FI_OPT_EFA_RNR_RETRY + 1)
#define EMULATED_WRITE (FI_OPT_EFA_RNR_RETRY + 2)

static bool device_does(struct fid_ep *ep, int emulated) {
    bool is_emulated = true;
    size_t size = sizeof is_emulated;
    return ep && fi_getopt(&ep->fid, FI_OPT_ENDPOINT, emulated, &is_emulated, &size) == 0 &&
           !is_emulated;
}

/* Where the provider emulates, a request that is out of range crashes the owner's process. */
uint32_t efa_lacking(struct fi_info *info) {
    struct fid_fabric *fabric = NULL;
    struct fid_domain *domain = NULL;
    struct fid_ep *ep = NULL;
    if (fabric_provider_open(info, &fabric) != 0 || fi_domain(fabric, info, &domain, NULL) != 0) {
        domain = NULL;
    } else if (fi_endpoint(domain, info, &ep, NULL) != 0) {
        ep = NULL;
    }
    uint32_t lacking = (device_does(ep, EMULATED_READ) ? 0 : RR_CAN_READ) |
                       (device_does(ep, EMULATED_WRITE) ? 0 : RR_CAN_WRITE);
    FABRIC_CLOSE(ep);
    FABRIC_CLOSE(domain);
    FABRIC_CLOSE(fabric);
    return lacking == (RR_CAN_READ | RR_CAN_WRITE) ? lacking | RR_CAN_WINDOW : lacking;
}
