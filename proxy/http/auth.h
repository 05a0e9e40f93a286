/* Who may use the control port: the holder of its token, and never a foreign web page. */
#ifndef KF_HTTP_AUTH_H
#define KF_HTTP_AUTH_H

#include "http/exchange.h"
#include "http/options.h"
#include "relay/subnet.h"

/* From the file, or else the environment. `*token` is NULL if there is none; the caller frees it.
 */
KF_MUST_USE bool kf_token_read(const char *file, char **token, struct kf_error *error);
/* Fails where the port would be open to the network without a token. */
KF_MUST_USE bool kf_auth_check(const struct kf_control_options *options, const char *token,
                               struct kf_error *error);
/* Each answers a request that it does not admit. `token` may be NULL. */
bool kf_auth_allows_address(const kf_subnets *allowed, struct kf_exchange *exchange);
bool kf_auth_allows_user(const struct kf_control_options *options, const char *token,
                         struct kf_exchange *exchange);
bool kf_auth_allows_source(const struct kf_control_options *options, const char *token,
                           struct kf_exchange *exchange);
bool kf_auth_allows_bearer(const char *token, struct kf_exchange *exchange);

#endif
