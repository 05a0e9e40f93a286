/*
 * The recording, in a temporary file until the capture's end. Only then is it known where each gap
 * began, which broker each connection went to, and the names of topics that were used by their ids.
 */
#ifndef KF_CAPTURE_DRAFT_H
#define KF_CAPTURE_DRAFT_H

#include <stdio.h>

#include "capture/tap.h"

typedef void kf_line_handler(void *context, struct kf_bytes line);

/* Set the first two, and zero the rest. */
struct kf_draft {
    FILE *file; /* borrowed; open for writing and reading */
    const struct kf_taps *taps;
    struct kf_buffer line;
    struct kf_map names;     /* of topics, by their ids as text */
    struct kf_map first_ids; /* of topics, by their names */
    int failure;             /* the first errno */
};

/* A kf_event_handler whose context is the draft. */
void kf_draft_on_event(void *context, const struct kf_event *event);
/* Gives the whole recording's lines. The coverage must have ended. */
KF_MUST_USE bool kf_draft_read(struct kf_draft *draft, kf_line_handler *handler, void *context,
                               struct kf_error *error);
void kf_draft_free(struct kf_draft *draft);

#endif
