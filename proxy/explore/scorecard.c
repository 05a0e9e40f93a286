#include "explore/scorecard.h"

#include <stdlib.h>

void kf_scorecard_add(struct kf_scorecard *card, const struct kf_schedule *schedule,
                      enum kf_result result, const char *failures, const char *folder)
{
    const struct kf_candidate *last =
        schedule->count ? schedule->faults[schedule->count - 1].candidate : NULL;
    KF_PUSH(&card->scores,
            (struct kf_score){result,
                              last ? kf_schedule_words(schedule) : kf_strdup("no fault at all"),
                              last ? last->why : NULL, last ? last->family : KF_FAMILIES,
                              kf_strdup(failures), kf_strdup(folder)});
}

void kf_scorecard_note_limits(struct kf_scorecard *card, const struct kf_profile *profile)
{
    const struct {
        bool applies;
        const char *words;
    } limits[] = {
        {!kf_tracker_has_sinks(&profile->analysis.outcome.checks.tracker),
         "Lost and repeated records were not counted; give --feed and --sink."},
        {!profile->group->has_read, "The group read no record; give it input, as with --feed."},
        {!profile->runs_on, "The command ends by itself, so it was not crashed, frozen or scaled."},
        {profile->runs_on && !profile->has_processes,
         "The members' processes are not kafault's own, so they were not crashed or frozen."},
        {profile->members < 2,
         "The group has one member, so no other took over from it; try --instances 2."},
        {!profile->sends[KF_API_PRODUCE] && !profile->sends[KF_API_END_TXN],
         "Nothing was produced through the proxy, so no producer met a fault."},
        {profile->local_brokers < 2, "No real leader was moved; that needs --local-cluster=3."},
    };
    for (size_t i = 0; i < KF_COUNT(limits); i++)
        if (limits[i].applies)
            KF_PUSH(&card->left_out, limits[i].words);
}

size_t kf_scorecard_count(const struct kf_scorecard *card, enum kf_result result)
{
    size_t count = 0;
    for (size_t i = 0; i < card->scores.count; i++)
        count += card->scores.items[i].result == result;
    return count;
}

void kf_scorecard_free(struct kf_scorecard *card)
{
    for (size_t i = 0; i < card->scores.count; i++) {
        free(card->scores.items[i].words);
        free(card->scores.items[i].failures);
        free(card->scores.items[i].folder);
    }
    free(card->scores.items);
    free(card->left_out.items);
    free(card->problem);
}
