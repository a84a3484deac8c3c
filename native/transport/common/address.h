/* Between numeric hosts in text and socket addresses. Names were resolved before they got here. */
#ifndef RR_ADDRESS_H
#define RR_ADDRESS_H

#include "rr_records.h"

#include <sys/socket.h>

int rr_address_parse(const struct rr_address *address, struct sockaddr_storage *out);
/* An IPv4 address that came through an IPv6 socket is printed as IPv4. */
void rr_address_print(const struct sockaddr *address, struct rr_address *out);
socklen_t rr_address_length(const struct sockaddr *address);

#endif
