/* What the efa provider needs, so that it neither claims too much nor ends the process. */
#include "rdm.h"

#include <rdma/fi_ext.h>
#include <stdlib.h>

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

/* An endpoint that has no event queue calls abort() for a fault that no operation can report. */
int efa_faults_open(struct fabric_source *source) {
    struct fid_eq *faults = NULL;
    int error = fi_eq_open(source->fabric, &(struct fi_eq_attr){0}, &faults, NULL);
    source->faults = error ? NULL : faults;
    return fabric_errno(error);
}

void efa_faults_poll(struct fabric_source *source) {
    struct rdm_endpoint *endpoint = RR_CONTAINER(source, struct rdm_endpoint, source);
    struct fi_eq_err_entry fault = {0};
    if (fi_eq_readerr(source->faults, &fault, 0) > 0 && !endpoint->common.failure) {
        /* The provider gives either sign. */
        endpoint->common.failure = fault.err ? fabric_errno(-abs(fault.err)) : -EIO;
        /* It is no operation's, so the end of the line reports it, to both ends. */
        endpoint->common.failure_reported = true;
        (void)shutdown(endpoint->line.watch.fd, SHUT_RDWR);
    }
}
