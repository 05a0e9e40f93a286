/*
 * The groups and the window that --group, --from and --to choose from a recording. The model reads
 * all that comes before the window, the checks start afresh with it, and both stop at its end.
 */
#ifndef KF_REPORT_SELECTION_H
#define KF_REPORT_SELECTION_H

#include "check/analysis.h"
#include "recording/moment.h"

/* Set the first three, and zero the rest. It must not move once it has had an event. */
struct kf_selection {
    const json_t *groups; /* patterns, or NULL for all */
    struct kf_moment from, to;

    struct kf_analysis whole;     /* up to the window's end */
    struct kf_analysis part;      /* once it has ended; it borrows from the whole */
    struct kf_analysis hindsight; /* with `to`, of all the recording */
    int64_t from_ms, to_ms, last_ms;
    bool has_opened, is_cut, has_end, has_excerpt;
    json_t *earlier; /* what the model had counted before the window */
};

/* A kf_event_handler whose context is the selection. */
void kf_selection_on_event(void *context, const struct kf_event *event);
/* Fills in `part`. It fails if nothing was chosen, since that would pass every check. */
KF_MUST_USE bool kf_selection_end(struct kf_selection *selection, struct kf_error *error);
void kf_selection_free(struct kf_selection *selection);

#endif
