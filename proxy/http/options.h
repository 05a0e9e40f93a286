#ifndef KF_HTTP_OPTIONS_H
#define KF_HTTP_OPTIONS_H

#include <jansson.h>

#include "relay/address.h"
#include "relay/tls.h"

#define KF_TOKEN_VARIABLE "KAFAULT_CONTROL_TOKEN"

struct kf_control_options {
    struct kf_address address; /* its host is empty without --control */
    const char *token_file;
    bool no_auth;
    struct kf_tls_files tls;
    json_t *hosts; /* names that the Host header may give */
    int64_t ttl_ms;
};

#endif
