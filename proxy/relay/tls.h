/* TLS towards clients and towards brokers, and its failures in words that name the cure. */
#ifndef KF_RELAY_TLS_H
#define KF_RELAY_TLS_H

#include <openssl/ssl.h>

#include "base/error.h"
#include "relay/authority.h"

#define KF_CURE_FOR_TLS_BROKER "add --upstream-tls"
#define KF_CURE_FOR_TLS_CLIENT                                                                     \
    "give the proxy --tls-auto or --tls-cert, or set the client's security.protocol to PLAINTEXT " \
    "or "                                                                                          \
    "SASL_PLAINTEXT"

/* Paths; any may be NULL. */
struct kf_tls_files {
    const char *certificate, *key, *password_file;
    const char *authorities, *authorities_password_file;
    const char *own_authority; /* the directory of a CA that makes the certificate */
};

struct kf_tls_options {
    struct kf_tls_files clients, upstream;
    bool upstream_tls, upstream_insecure;
};

/* A side's context is NULL where that side is plaintext. */
struct kf_tls {
    SSL_CTX *clients, *upstream;
    struct kf_authority authority; /* zeroed without --tls-auto */
};

/* Free it even if this fails. */
KF_MUST_USE bool kf_tls_open(struct kf_tls *tls, const struct kf_tls_options *options,
                             struct kf_error *error);
/* For the control port, which asks for no client certificate. NULL on error. */
SSL_CTX *kf_tls_server(const struct kf_tls_files *files, struct kf_error *error);
/* Each gives a new session, or NULL for plaintext. */
SSL *kf_tls_accept(const struct kf_tls *tls);
/* `host` is the broker's own name, whatever address it is reached at. */
SSL *kf_tls_connect(const struct kf_tls *tls, const char *host);
/* Whether clients that are told this host will accept the proxy's certificate for it. With
 * --tls-auto, it sees to that. */
bool kf_tls_covers(struct kf_tls *tls, const char *host);
/*
 * Explains the error that a call on the session has just met. False if the peer only went away,
 * where that is no sign of a mistake.
 */
bool kf_tls_explain(SSL *session, struct kf_error *explanation);
void kf_tls_free(struct kf_tls *tls);

#endif
