/* The host names that clients are told, and what must know of each. */
#ifndef KF_RELAY_HOST_NAMES_H
#define KF_RELAY_HOST_NAMES_H

#include "relay/proxy.h"

/* Whether clients are told this name of a broker as it is. */
bool kf_proxy_keeps(const struct kf_proxy *proxy, const char *host);

/* Call it before a client is told the host, so that the hosts file and the certificate have it. */
void kf_proxy_tell_host(struct kf_proxy *proxy, const char *host);

#endif
