/* Certificates and keys from PEM or DER files, or PKCS#12 stores. */
#ifndef KF_RELAY_CREDENTIALS_H
#define KF_RELAY_CREDENTIALS_H

#include <openssl/ssl.h>

#include "base/error.h"

/* Where a password comes from: a file if one is named, and else the environment. */
struct kf_password_source {
    const char *file;
    const char *option, *variable;             /* their names */
    const struct kf_password_source *fallback; /* if neither is given; may be NULL */
};

/* A chain, leaf first, and its key. `key_path` may be NULL if the first file holds the key too. */
KF_MUST_USE bool kf_use_identity(SSL_CTX *context, const char *certificate_path,
                                 const char *key_path, const struct kf_password_source *password,
                                 struct kf_error *error);
/* Trusts every certificate in the file. */
KF_MUST_USE bool kf_use_trust(SSL_CTX *context, const char *path,
                              const struct kf_password_source *password, struct kf_error *error);

#endif
