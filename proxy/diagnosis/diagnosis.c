#include "diagnosis/diagnosis.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"

enum { MOST_NAMED = 3, MOST_MEMBERS = 100 };

struct kf_diagnosis *kf_diagnosis_add(struct kf_diagnoses *diagnoses, const char *kind,
                                      enum kf_culprit culprit, const char *group)
{
    struct kf_diagnosis *diagnosis = kf_alloc(sizeof *diagnosis);
    *diagnosis = (struct kf_diagnosis){kind, culprit, .group = group};
    KF_PUSH(&diagnoses->all, diagnosis);
    return diagnosis;
}

struct kf_diagnosis *kf_diagnosis_find(const struct kf_diagnoses *diagnoses, const char *kind,
                                       const char *group)
{
    for (size_t i = diagnoses->all.count; i-- > 0;) {
        struct kf_diagnosis *each = diagnoses->all.items[i];
        if (kf_text_equal(each->kind, kind) && kf_text_equal(each->group, group))
            return each;
    }
    return NULL;
}

static bool is_about(const struct kf_diagnosis *diagnosis, const char *name)
{
    for (size_t i = 0; i < diagnosis->members.count; i++)
        if (kf_text_equal(diagnosis->members.items[i], name))
            return true;
    return false;
}

void kf_diagnosis_cite(struct kf_diagnosis *diagnosis, const char *name, struct kf_event_ref event)
{
    if (name && diagnosis->members.count < MOST_MEMBERS && !is_about(diagnosis, name))
        KF_PUSH(&diagnosis->members, name);
    size_t place = 0;
    while (place < KF_MOST_EVIDENCE && diagnosis->events[place].number &&
           diagnosis->events[place].number != event.number)
        place++;
    if (place < KF_MOST_EVIDENCE && event.number)
        diagnosis->events[place] = event;
}

void kf_diagnosis_tell_members(struct kf_diagnosis *diagnosis)
{
    size_t count = diagnosis->members.count;
    size_t named = count > MOST_NAMED ? MOST_NAMED - 1 : count;
    for (size_t i = 0; i < named; i++)
        kf_tell(diagnosis, "%s%s",
                !i               ? ""
                : i + 1 == count ? " and "
                                 : ", ",
                diagnosis->members.items[i]);
    if (named < count)
        kf_tell(diagnosis, " and %zu%s more", count - named, count == MOST_MEMBERS ? " or" : "");
}

static bool loses_member(const struct kf_diagnosis *diagnosis, const struct kf_cause *cause)
{
    return cause->member && cause->kind != KF_CAUSE_JOINED && cause->kind != KF_CAUSE_LEFT &&
           is_about(diagnosis, cause->member->name);
}

void kf_diagnosis_tell_cost(struct kf_diagnosis *diagnosis, const struct kf_group *group)
{
    int64_t reread = 0;
    int64_t pause_ms = 0;
    for (size_t r = 0; r < group->rebalances.count; r++) {
        const struct kf_rebalance *rebalance = group->rebalances.items[r];
        bool counts = loses_member(diagnosis, &rebalance->cause);
        for (size_t i = 0; i < rebalance->also.count; i++)
            counts |= loses_member(diagnosis, &rebalance->also.items[i]);
        for (size_t i = 0; counts && i < rebalance->reassignments.count; i++) {
            reread = kf_saturated_sum(reread, KF_MAX(rebalance->reassignments.items[i].reread, 0));
            pause_ms = KF_MAX(pause_ms, rebalance->reassignments.items[i].pause_ms);
        }
    }
    if (pause_ms)
        kf_tell(diagnosis, " Partitions stood still for up to %s", kf_duration_show(pause_ms).text);
    if (reread)
        kf_tell(diagnosis, "%s %" PRId64 " record%s fetched again", pause_ms ? ", and" : "", reread,
                reread == 1 ? " was" : "s were");
    kf_tell(diagnosis, "%s", pause_ms || reread ? "." : "");
}

int64_t kf_diagnosis_ms(const struct kf_diagnosis *diagnosis)
{
    int64_t first_ms = diagnosis->events[0].at_ms;
    for (size_t i = 1; i < KF_MOST_EVIDENCE && diagnosis->events[i].number; i++)
        first_ms = KF_MIN(first_ms, diagnosis->events[i].at_ms);
    return first_ms;
}

bool kf_diagnoses_cover(const struct kf_diagnoses *diagnoses, const char *group)
{
    const struct kf_checks *checks = &diagnoses->analysis->outcome.checks;
    return checks->have_begun && !kf_check_ignores(&checks->all[0], group, NULL);
}

void kf_diagnoses_free(struct kf_diagnoses *diagnoses)
{
    for (size_t i = 0; i < diagnoses->all.count; i++) {
        struct kf_diagnosis *diagnosis = diagnoses->all.items[i];
        free(diagnosis->members.items);
        kf_buffer_free(&diagnosis->message);
        kf_buffer_free(&diagnosis->cure);
        free(diagnosis);
    }
    free(diagnoses->all.items);
}

const char *kf_culprit_name(enum kf_culprit culprit)
{
    static const char *const names[] = {"application", "setting", "client-library", "cluster"};
    return names[culprit];
}

const char *kf_culprit_words(enum kf_culprit culprit)
{
    static const char *const words[] = {"the application", "a setting", "the client library",
                                        "the cluster"};
    return words[culprit];
}
