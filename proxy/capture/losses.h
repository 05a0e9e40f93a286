/* The messages that one connection lacks, and which gaps those make once its use is known. */
#ifndef KF_CAPTURE_LOSSES_H
#define KF_CAPTURE_LOSSES_H

#include "capture/coverage.h"
#include "decode/call.h"

struct kf_loss {
    int kind; /* a kf_unseen_kind, or one of losses.c's own */
    int64_t since_ms, until_ms;
};

/* Zeroed is none. */
struct kf_losses {
    KF_VEC(struct kf_loss) spans;
    bool coordinates, fetches, produces, transacts; /* the connection has, at some time */
    struct kf_map unnamed; /* a kf_gap for each topic id that it used before Metadata named it */
};

void kf_losses_on_request(struct kf_losses *losses, const struct kf_call *call,
                          const struct kf_topic_table *topics);
/* As kf_stream_owner's `on_loss`. */
void kf_losses_add(struct kf_losses *losses, const struct kf_call *call, bool is_response,
                   int64_t since_ms, int64_t until_ms);
/* Returns whether any message that matters was lost. `client_id` is NULL if it is not known. */
bool kf_losses_tell(const struct kf_losses *losses, struct kf_capture_coverage *coverage,
                    const char *address, const char *client_id);
void kf_losses_free(struct kf_losses *losses);

#endif
