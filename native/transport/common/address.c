#include "address.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <string.h>

static in_port_t *port_of(struct sockaddr_storage *address) {
    return address->ss_family == AF_INET6 ? &((struct sockaddr_in6 *)address)->sin6_port
                                          : &((struct sockaddr_in *)address)->sin_port;
}

socklen_t rr_address_length(const struct sockaddr *address) {
    return address->sa_family == AF_INET6 ? sizeof(struct sockaddr_in6)
                                          : sizeof(struct sockaddr_in);
}

int rr_address_parse(const struct rr_address *address, struct sockaddr_storage *out) {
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

void rr_address_print(const struct sockaddr *address, struct rr_address *out) {
    struct sockaddr_storage copy = {0};
    socklen_t length = rr_address_length(address);
    memcpy(&copy, address, length);
    out->port = ntohs(*port_of(&copy));
    const struct in6_addr *six = &((struct sockaddr_in6 *)&copy)->sin6_addr;
    if (copy.ss_family == AF_INET6 && IN6_IS_ADDR_V4MAPPED(six)) {
        (void)inet_ntop(AF_INET, &six->s6_addr32[3], out->host, sizeof out->host);
    } else if (getnameinfo(address, length, out->host, sizeof out->host, NULL, 0, NI_NUMERICHOST)) {
        out->host[0] = '\0';
    }
}
