#include "explore/candidate.h"

#include <stdlib.h>

#include "replay/script_text.h"
#include "wire/api.h"

/* Kafka Streams commits every 30 s by default. */
enum { RARE_COMMIT_MS = 35000 };

void kf_catalogue_add(kf_catalogue *catalogue, struct kf_candidate candidate)
{
    char *words = candidate.words;
    const char *phase = candidate.phase == KF_STARTING     ? " at the start"
                        : candidate.phase == KF_RECOVERING ? " in what follows"
                        : candidate.family == KF_OF_PROCESSES || candidate.family == KF_OF_BROKERS
                            ? ""
                            : " while stable";
    candidate.words = kf_format("%s%s", words, phase);
    free(words);
    json_object_set_new(json_array_get(candidate.steps, 0), "note",
                        json_sprintf("In production: %s.", candidate.why));
    KF_PUSH(catalogue, candidate);
}

json_t *kf_fault_step(json_t *keys)
{
    json_t *step = json_pack("{s:s}", "kind", "fault");
    json_object_update_new(step, keys);
    return step;
}

json_t *kf_call_step(const struct kf_profile *profile, const struct kf_api *api, json_t *keys)
{
    /* A producer is no member, and only some members have a partition or ask for its offset. */
    bool is_members = kf_api_is(api, KF_COORDINATES | KF_FETCHES) &&
                      api->key != KF_API_OFFSET_FETCH && !kf_api_is(api, KF_PRODUCES) &&
                      !json_object_get(keys, "partition");
    json_t *step = kf_fault_step(
        json_pack("{s:o*, s:s}", "member", is_members ? json_true() : NULL, "api", api->name));
    json_object_update_new(step, keys);
    if (!json_object_get(step, "duration") && !json_object_get(step, "times"))
        json_object_set_new(step, "times", json_integer(1));
    if (api->key == KF_API_OFFSET_COMMIT && !profile->first_commit_ms)
        json_object_set_new(step, "within", kf_time_json(RARE_COMMIT_MS));
    return step;
}

json_t *kf_end_step(void)
{
    return json_pack("{s:s, s:b}", "kind", "end", "id", true);
}
