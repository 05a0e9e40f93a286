/* The faults in the text report. Those with one rule share a line. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/json.h"
#include "base/text.h"
#include "report/text.h"

enum { MOST_LINES = 8, MOST_IDS = 8 };

/* The calls that scripts/kafault/replay/matcher.lua holds until it is their turn. */
#define ORDERED_CALLS                                                                      \
    "FindCoordinator,JoinGroup,SyncGroup,LeaveGroup,OffsetFetch,ListOffsets,OffsetCommit," \
    "ConsumerGroupHeartbeat,ShareGroupHeartbeat,StreamsGroupHeartbeat"

static bool is_optional(const struct kf_fault_summary *fault)
{
    return json_is_true(json_object_get(fault->rule, "optional"));
}

static bool keeps_replay_in_order(const struct kf_fault_summary *fault)
{
    return is_optional(fault) && json_object_get(fault->rule, "hold") &&
           json_object_get(fault->rule, "when") &&
           kf_text_equal(kf_json_text(fault->rule, "api"), ORDERED_CALLS);
}

bool kf_text_names_fault(const struct kf_outcome *outcome, int64_t id)
{
    for (size_t i = 0; i < outcome->faults.count; i++)
        if (outcome->faults.items[i].id == id)
            return !keeps_replay_in_order(&outcome->faults.items[i]);
    return id != KF_UNKNOWN;
}

struct alike {
    char *rule;
    struct kf_buffer ids;
    size_t count;
    int64_t hits, first_hit_ms;
};

static void write_line(const struct kf_page *page, struct alike *faults)
{
    if (faults->count > MOST_IDS)
        kf_buffer_printf(&faults->ids, " and %zu more", faults->count - MOST_IDS);
    char *effect = faults->hits ? kf_format("%" PRId64 " hit%s, from %s", faults->hits,
                                            kf_plural(faults->hits),
                                            kf_page_time(page, faults->first_hit_ms).text)
                                : kf_strdup("never fired");
    kf_page_line(page, 0, "Fault%s %s: %s (%s)", kf_plural((int64_t)faults->count),
                 kf_buffer_text(&faults->ids), faults->rule, effect);
    free(effect);
}

/* An optional fault that never fired is no part of the analysis. */
void kf_text_faults(const struct kf_page *page, const struct kf_outcome *outcome)
{
    struct alike lines[MOST_LINES] = {0};
    size_t count = 0;
    size_t hidden = 0;
    for (size_t i = 0; i < outcome->faults.count; i++) {
        const struct kf_fault_summary *fault = &outcome->faults.items[i];
        if ((!fault->hits && is_optional(fault)) || keeps_replay_in_order(fault))
            continue;
        char *rule = kf_fault_words(fault);
        size_t at = 0;
        while (at < count && (strcmp(lines[at].rule, rule) != 0 || !lines[at].hits != !fault->hits))
            at++;
        if (at == count && count < MOST_LINES)
            lines[count++] = (struct alike){kf_strdup(rule), .first_hit_ms = fault->first_hit_ms};
        free(rule);
        if (at == count) {
            hidden++;
            continue;
        }
        if (lines[at].count++ < MOST_IDS)
            kf_buffer_printf(&lines[at].ids, "%s%" PRId64, lines[at].ids.size ? ", " : "",
                             fault->id);
        lines[at].hits += fault->hits;
    }
    if (count)
        kf_page_gap(page);
    for (size_t i = 0; i < count; i++) {
        write_line(page, &lines[i]);
        kf_buffer_free(&lines[i].ids);
        free(lines[i].rule);
    }
    if (hidden)
        kf_page_line(page, 0, "and %zu more fault%s", hidden, kf_plural((int64_t)hidden));
}
