/* A CA of kafault's own, which signs a certificate for whatever names clients are told. */
#ifndef KF_RELAY_AUTHORITY_H
#define KF_RELAY_AUTHORITY_H

#include <openssl/ssl.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/text.h"

struct kf_authority {
    X509 *certificate;
    EVP_PKEY *key, *proxy_key;
    struct kf_buffer
        names; /* of the proxy's certificate so far, as OpenSSL's settings spell them */
};

/*
 * Reads ca.pem and ca.key from the directory, or makes them there. Writes the Java trust store
 * ca.p12 if that is missing. Free it even if this fails.
 */
KF_MUST_USE bool kf_authority_open(struct kf_authority *authority, const char *directory,
                                   struct kf_error *error);

/* Gives the context a new certificate, for this host and all those before. False if it is no host
 * name. */
bool kf_authority_add_host(struct kf_authority *authority, SSL_CTX *context, const char *host);

void kf_authority_free(struct kf_authority *authority);

#endif
