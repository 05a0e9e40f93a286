/* Recordings named on the command line. */
#ifndef KF_RUNNER_INPUT_H
#define KF_RUNNER_INPUT_H

#include "event/bus.h"
#include "report/selection.h"
#include "runner/options.h"

/* Fails unless there is one, and no output would overwrite any. */
KF_MUST_USE bool kf_check_inputs(const struct kf_options *options, struct kf_error *error);
/* Of one recording: a file, "-" for standard input, or pieces and directories of them. */
KF_MUST_USE bool kf_read_events(char *const *paths, size_t count, kf_event_handler *handler,
                                void *context, struct kf_error *error);
/* Feeds the part that the options choose to the same model that a live run uses. Free it anyway. */
KF_MUST_USE bool kf_read_selection(const struct kf_options *options, char *const *paths,
                                   size_t count, struct kf_selection *selection,
                                   struct kf_error *error);

#endif
