/* Building the catalogue's entries. */
#ifndef KF_EXPLORE_CANDIDATE_H
#define KF_EXPLORE_CANDIDATE_H

#include "explore/catalogue.h"

/* Takes the steps and the words, and adds the phase to those. */
void kf_catalogue_add(kf_catalogue *catalogue, struct kf_candidate candidate);
/* Takes `keys`. */
json_t *kf_fault_step(json_t *keys);
/* The same for the victim's next call of the API. */
json_t *kf_call_step(const struct kf_profile *profile, const struct kf_api *api, json_t *keys);
json_t *kf_end_step(void);

/* The catalogue's parts, each in the file of its name. */
void kf_add_process_faults(kf_catalogue *catalogue, const struct kf_profile *profile,
                           int64_t session_ms);
void kf_add_request_faults(kf_catalogue *catalogue, const struct kf_profile *profile,
                           int64_t session_ms);

#endif
