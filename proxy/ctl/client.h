/* The HTTP client for the control ports of one proxy or several. */
#ifndef KF_CTL_CLIENT_H
#define KF_CTL_CLIENT_H

#include <event2/event.h>
#include <jansson.h>

#include "base/buffer.h"
#include "base/json.h"
#include "relay/address.h"
#include "relay/tls.h"

struct kf_target {
    struct kf_address address; /* a number */
    char *name;                /* that its certificate must hold; NULL without TLS */
    char *url;
};

struct kf_ctl_client {
    struct event_base *base;
    char *token;
    char *asker; /* for the proxies' logs */
    struct kf_tls tls;
    KF_VEC(struct kf_target) targets;
};

struct kf_ctl_request {
    const char *method, *path;
    const json_t *body; /* or NULL */
    /* With this, a good answer is a stream, and is given to it a line at a time. */
    void (*on_line)(void *context, const struct kf_target *from, char *line);
    void *context;
    int seconds; /* of silence to put up with; 0 for as long as such a request may take */
};

struct kf_answer {
    const struct kf_target *from;
    int status; /* 0 if none came */
    struct kf_buffer body;
    json_t *json;     /* NULL unless the body is that */
    char verdict[16]; /* of a report, in any format */
    struct kf_error failure;
};
typedef KF_VEC(struct kf_answer) kf_answers;

/* Free it even if this fails. Either file may be NULL. */
KF_MUST_USE bool kf_ctl_open(struct kf_ctl_client *client, const char *token_file,
                             const char *authorities, struct kf_error *error);
/* Adds a target for each address that the URL's host has. */
KF_MUST_USE bool kf_ctl_add(struct kf_ctl_client *client, const char *url, struct kf_error *error);
/* A request that is under way. Set the first four fields, and the answer's `from`. */
struct kf_asking {
    const struct kf_ctl_client *client;
    struct event_base *base;
    struct kf_ctl_request request;
    struct kf_answer *answer;
    struct evhttp_connection *connection; /* for the caller to free */
    SSL *session;
    bool is_over;
};

void kf_asking_begin(struct kf_asking *asking);

/* Asks `only`, or all at once if that is NULL. */
kf_answers kf_ctl_ask(const struct kf_ctl_client *client, const struct kf_target *only,
                      struct kf_ctl_request request);
void kf_answers_free(kf_answers *answers);
void kf_ctl_free(struct kf_ctl_client *client);
/* Appends "/" and the text, escaped. */
void kf_path_add(struct kf_buffer *path, const char *segment);

static inline bool kf_answer_is_good(const struct kf_answer *answer)
{
    return answer->status >= 200 && answer->status < 300;
}

#endif
