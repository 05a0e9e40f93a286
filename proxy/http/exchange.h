/* One HTTP request, and the ways to answer it. */
#ifndef KF_HTTP_EXCHANGE_H
#define KF_HTTP_EXCHANGE_H

#include <event2/buffer.h>
#include <event2/http.h>
#include <jansson.h>

#include "base/buffer.h"
#include "base/error.h"
#include "process/job.h"

#define KF_VERDICT_HEADER "Kafault-Verdict"

enum kf_status {
    KF_HTTP_OK = 200,
    KF_HTTP_CREATED = 201,
    KF_HTTP_NO_CONTENT = 204,
    KF_HTTP_BAD_REQUEST = 400,
    KF_HTTP_UNAUTHORIZED = 401,
    KF_HTTP_FORBIDDEN = 403,
    KF_HTTP_NOT_FOUND = 404,
    KF_HTTP_BAD_METHOD = 405,
    KF_HTTP_TIMEOUT = 408,
    KF_HTTP_CONFLICT = 409,
    KF_HTTP_TOO_LARGE = 413,
    KF_HTTP_TOO_MANY = 429,
    KF_HTTP_UNAVAILABLE = 503,
};

struct kf_exchange {
    struct evhttp_request *request; /* NULL once it is answered */
    const char *method;
    int64_t began_ms;
    KF_VEC(char *) segments; /* of the path, decoded */
    const char *names[2];    /* those that the route leaves open */
    json_t *input;           /* the query's parameters and the body's members */
    int64_t wait_until_ms;   /* set by a handler that has no answer yet */
    json_t *goal;       /* what that handler waits for, if it cannot work that out again; or NULL */
    struct kf_job *job; /* that is writing the answer, or NULL */
    const char *media_type; /* of that answer */
    char *refusal;          /* the error that it was answered with, or NULL */
    bool is_in_parts;       /* the answer has begun, and will end */
    bool is_stream;
    uint32_t types; /* of events that a stream wants, as bits */
};

/* Each refuses the request if it fails. A body that is an array becomes the input "items". */
KF_MUST_USE bool kf_exchange_read_path(struct kf_exchange *exchange);
KF_MUST_USE bool kf_exchange_read_input(struct kf_exchange *exchange);
void kf_exchange_free(struct kf_exchange *exchange);

const char *kf_exchange_header(const struct kf_exchange *exchange, const char *name);
void kf_exchange_add_header(struct kf_exchange *exchange, const char *name, const char *value);

/* Takes `json`, which is NULL for an answer without a body. */
void kf_reply(struct kf_exchange *exchange, enum kf_status status, json_t *json);
/* Takes `body`. */
void kf_reply_with(struct kf_exchange *exchange, const char *type, struct evbuffer *body);
void kf_reply_stream(struct kf_exchange *exchange, const char *type);
/* An answer whose length is not known. kf_reply_part takes `part`. */
void kf_reply_in_parts(struct kf_exchange *exchange, const char *type);
void kf_reply_part(struct kf_exchange *exchange, struct evbuffer *part);
size_t kf_exchange_unsent(const struct kf_exchange *exchange);
/* A whole answer must have just had a part. Unless it is whole, the client sees its connection
 * break. */
void kf_reply_end(struct kf_exchange *exchange, bool is_whole);
/* An error that names `field`, unless that is NULL. */
KF_PRINTF(4)
void kf_reply_error(struct kf_exchange *exchange, enum kf_status status, const char *field,
                    const char *format, ...);
/* For `return kf_refuse(...)`. A macro, so that analysers see the false. */
#define kf_refuse(...) (kf_reply_error(__VA_ARGS__), false)

#endif
