#include "report/diagnoses.h"

#include "check/verdict.h"
#include "report/json_number.h"

enum { MOST_TOLD = 10 };

static const char *text_of(const struct kf_buffer *buffer)
{
    return (const char *)buffer->data;
}

bool kf_evidence_is_shown(const struct kf_event_ref evidence[KF_MOST_EVIDENCE], size_t index)
{
    return evidence[index].number &&
           (!index || evidence[index].number != evidence[index - 1].number);
}

json_t *kf_evidence_json(const struct kf_event_ref evidence[KF_MOST_EVIDENCE])
{
    json_t *events = json_array();
    for (size_t i = 0; i < KF_MOST_EVIDENCE; i++) {
        const struct kf_event_ref *event = &evidence[i];
        if (kf_evidence_is_shown(evidence, i))
            json_array_append_new(
                events,
                json_pack("{s:I, s:I, s:s?, s:s?, s:o}", "line", (json_int_t)event->number, "at_ms",
                          (json_int_t)event->at_ms, "what", event->what, "error",
                          event->error ? kf_error_name(event->error) : NULL, "connection",
                          kf_known_number(event->connection ? event->connection : KF_UNKNOWN)));
    }
    return events;
}

json_t *kf_diagnoses_json(const struct kf_diagnoses *diagnoses)
{
    json_t *list = json_array();
    for (size_t i = 0; i < diagnoses->all.count; i++) {
        const struct kf_diagnosis *each = diagnoses->all.items[i];
        json_t *members = json_array();
        for (size_t m = 0; m < each->members.count; m++)
            json_array_append_new(members, json_string(each->members.items[m]));
        json_array_append_new(list, json_pack("{s:s, s:s?, s:o, s:s, s:s, s:b, s:s, s:I, s:o}",
                                              "kind", each->kind, "group", each->group, "members",
                                              members, "message", text_of(&each->message), "cure",
                                              text_of(&each->cure), "inferred", each->is_inferred,
                                              "likely_cause", kf_culprit_name(each->culprit),
                                              "at_ms", (json_int_t)kf_diagnosis_ms(each), "events",
                                              kf_evidence_json(each->events)));
    }
    return list;
}

void kf_diagnosis_text(const struct kf_page *page, const struct kf_diagnosis *diagnosis)
{
    kf_page_coloured(page, KF_WARNING, 2, "%s (%s%s, at %s)", text_of(&diagnosis->message),
                     diagnosis->kind, diagnosis->is_inferred ? ", inferred" : "",
                     kf_page_time(page, kf_diagnosis_ms(diagnosis)).text);
    kf_page_line(page, 4, "%s", text_of(&diagnosis->cure));
}

void kf_more_diagnoses_text(const struct kf_page *page, const struct kf_diagnoses *diagnoses)
{
    if (diagnoses->all.count < 2)
        return;
    kf_page_gap(page);
    kf_page_heading(page, KF_PLAIN, "More diagnoses");
    for (size_t i = 1; i < KF_MIN(diagnoses->all.count, MOST_TOLD); i++)
        kf_diagnosis_text(page, diagnoses->all.items[i]);
    if (diagnoses->all.count > MOST_TOLD)
        kf_page_line(page, 2, "and %zu more; --format json has all",
                     diagnoses->all.count - MOST_TOLD);
}

void kf_blame_text(const struct kf_page *page, const struct kf_diagnoses *diagnoses,
                   const struct kf_check *check)
{
    size_t first = 0;
    while (first + 1 < check->findings.count && check->findings.items[first].doubt)
        first++;
    struct kf_blame blame = kf_blame_of(diagnoses, check, &check->findings.items[first]);
    kf_page_line(page, 4, "The likeliest cause is %s.", kf_culprit_words(blame.culprit));
    if (blame.bug)
        kf_page_line(page, 4, "This client has a known bug that can do this, %s%s: %s",
                     blame.bug->fixed ? "fixed in " : "still open",
                     blame.bug->fixed ? blame.bug->fixed : "", blame.bug->link);
}
