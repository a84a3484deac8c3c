/* Between numeric hosts in text and socket addresses. Names were resolved before they got here. */
#include "verbs.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <string.h>

static in_port_t *port_of(struct sockaddr_storage *address) {
    return address->ss_family == AF_INET6 ? &((struct sockaddr_in6 *)address)->sin6_port
                                          : &((struct sockaddr_in *)address)->sin_port;
}

int verbs_address_parse(const struct rr_address *address, struct sockaddr_storage *out) {
    struct addrinfo hints = {.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM};
    struct addrinfo *found = NULL;
    if (getaddrinfo(address->host, NULL, &hints, &found) != 0) {
        return -EINVAL;
    }
    memset(out, 0, sizeof *out);
    memcpy(out, found->ai_addr, found->ai_addrlen);
    freeaddrinfo(found);
    *port_of(out) = htons(address->port);
    return 0;
}

void verbs_address_print(const struct sockaddr *address, struct rr_address *out) {
    struct sockaddr_storage copy = {0};
    socklen_t length =
        address->sa_family == AF_INET6 ? sizeof(struct sockaddr_in6) : sizeof(struct sockaddr_in);
    memcpy(&copy, address, length);
    out->port = ntohs(*port_of(&copy));
    if (getnameinfo(address, length, out->host, sizeof out->host, NULL, 0, NI_NUMERICHOST) != 0) {
        out->host[0] = '\0';
    }
}
