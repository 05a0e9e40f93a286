#ifndef KF_RELAY_ADDRESS_H
#define KF_RELAY_ADDRESS_H

#include <sys/socket.h>

#include "base/error.h"

enum { KF_HOST_SIZE = 256, KF_NO_PORT = -1 };

struct kf_address {
    char host[KF_HOST_SIZE]; /* an IPv6 address without its brackets */
    int port;
};

struct kf_address_text {
    char text[KF_HOST_SIZE + 16];
};

/* HOST, HOST:PORT or [IPV6]:PORT. Spaces around it, and a prefix like PLAINTEXT://, are ignored. */
KF_MUST_USE bool kf_address_parse(const char *text, struct kf_address *address,
                                  struct kf_error *error);
struct kf_address kf_address_of(const char *host, int port);
/* An IPv4 address that reached an IPv6 socket is shown as IPv4. */
struct kf_address kf_address_from_socket(const struct sockaddr_storage *socket_address);
struct kf_address_text kf_address_show(const struct kf_address *address);
bool kf_address_equal(const struct kf_address *a, const struct kf_address *b);
bool kf_host_is_wildcard(const char *host);

bool kf_host_is_ip_address(const char *host);

/* Returns the size of the address. */
socklen_t kf_address_set_port(struct sockaddr_storage *address, int port);

#endif
