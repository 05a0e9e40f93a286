/*
 * A request's fields. Numbers and flags may also be text, as they are in a query. Each reader
 * leaves its result alone if the field is absent, and refuses the request if the field is bad.
 */
#ifndef KF_HTTP_INPUT_H
#define KF_HTTP_INPUT_H

#include "http/exchange.h"

/* `keys` are separated by spaces. */
KF_MUST_USE bool kf_input_has_only(struct kf_exchange *exchange, const char *keys);
KF_MUST_USE bool kf_input_needs(struct kf_exchange *exchange, const char *key);
KF_MUST_USE bool kf_input_text(struct kf_exchange *exchange, const char *key, const char **text);
KF_MUST_USE bool kf_input_number(struct kf_exchange *exchange, const char *key, int64_t least,
                                 int64_t most, int64_t *number);
KF_MUST_USE bool kf_input_time(struct kf_exchange *exchange, const char *key, int64_t *ms);
KF_MUST_USE bool kf_input_flag(struct kf_exchange *exchange, const char *key, bool *flag);
/* An array of texts, or one text. The caller owns `*texts`. */
KF_MUST_USE bool kf_input_texts(struct kf_exchange *exchange, const char *key, json_t **texts);

/* Reads `within`, which a request that may wait must do before it looks for its answer. */
KF_MUST_USE bool kf_input_within(struct kf_exchange *exchange, int64_t default_ms);
/* If not, the handler must answer now; if so, it is called again when anything has happened. */
bool kf_exchange_may_wait(const struct kf_exchange *exchange);

#endif
