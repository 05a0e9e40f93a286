/* A key store with several keys. As Java does, a client offers the one whose CA the broker asks
 * for. */
#ifndef KF_RELAY_IDENTITIES_H
#define KF_RELAY_IDENTITIES_H

#include <openssl/pkcs12.h>
#include <openssl/ssl.h>

#include "base/memory.h"

typedef KF_VEC(EVP_PKEY *) kf_keys;

/* Appends every private key of the store that opens with the password. */
void kf_store_keys(const PKCS12 *store, const char *password, kf_keys *keys);

void kf_keys_free(kf_keys *keys);

/* Has the context choose among them at each handshake. It takes references of its own. */
void kf_use_identities(SSL_CTX *context, const kf_keys *keys, STACK_OF(X509) * certificates);

#endif
