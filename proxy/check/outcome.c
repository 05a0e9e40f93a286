#include "check/outcome.h"

#include <stdlib.h>

#include "base/text.h"

enum { MOST_MARKS = 10000 };

static struct kf_fault_summary *summary_of(const struct kf_outcome *outcome, int64_t id)
{
    for (size_t i = outcome->faults.count; i-- > 0;)
        if (outcome->faults.items[i].id == id)
            return &outcome->faults.items[i];
    return NULL;
}

static void on_fault(struct kf_outcome *outcome, const struct kf_event *event)
{
    struct kf_fault_summary *summary = summary_of(outcome, event->fault.id);
    if (event->type == KF_EVENT_FAULT && !summary) {
        json_t *rule = event->fault.rule ? json_incref(event->fault.rule) : json_object();
        KF_PUSH(&outcome->faults, (struct kf_fault_summary){event->fault.id, 0, KF_UNKNOWN,
                                                            KF_UNKNOWN, KF_UNKNOWN, rule});
    } else if (event->type == KF_EVENT_FAULT && event->fault.rule) {
        json_t *earlier = summary->rule;
        summary->rule = json_incref(event->fault.rule);
        json_decref(earlier);
    } else if (event->type == KF_EVENT_HIT && summary) {
        summary->last_hit_ms = event->at_ms;
        if (summary->hits++ == 0)
            summary->first_hit_ms = event->at_ms;
    } else if (event->type == KF_EVENT_FAULT_END && summary) {
        summary->end_ms = event->at_ms;
    }
}

/* A recording holds only clean text, and a live report must match it. */
static void keep_text(char **slot, const char *text)
{
    free(*slot);
    *slot = text ? kf_text_clean_copy(text) : NULL;
}

static void on_posted_script(struct kf_outcome *outcome, const struct kf_event *event)
{
    size_t index = 0;
    while (index < outcome->posted_scripts.count &&
           outcome->posted_scripts.items[index].id != event->script.id)
        index++;
    if (index == outcome->posted_scripts.count)
        KF_PUSH(&outcome->posted_scripts, (struct kf_posted_script){event->script.id});
    struct kf_posted_script *script = &outcome->posted_scripts.items[index];
    script->changed_ms = event->at_ms;
    keep_text(&script->name, event->script.name ? event->script.name : "");
    keep_text(&script->state, event->script.state);
    keep_text(&script->message, event->script.message);
}

char *kf_gap_words(const struct kf_gap *gap)
{
    return kf_format("nothing was recorded for %s, %s",
                     kf_duration_show(gap->to_ms - gap->from_ms).text,
                     gap->is_restart ? "while kafault was not running"
                                     : "since kafault could not write, or a piece is missing");
}

static void on_gap(struct kf_outcome *outcome, const struct kf_event *event)
{
    struct kf_gap gap = {KF_MIN(event->gap.from_ms, event->at_ms), event->at_ms,
                         kf_text_equal(event->gap.cause, KF_GAP_RESTART)};
    KF_PUSH(&outcome->gaps, gap);
    KF_PUSH(&outcome->marks, (struct kf_mark){gap.from_ms, kf_gap_words(&gap)});
}

void kf_outcome_on_event(void *context, const struct kf_event *event)
{
    struct kf_outcome *outcome = context;
    outcome->last_ms = event->at_ms;
    switch (event->type) {
    case KF_EVENT_START:
        outcome->start_ms = event->at_ms;
        json_decref(outcome->options);
        outcome->options = json_incref(event->start.options);
        break;
    case KF_EVENT_CLIENT:
        outcome->clients++;
        break;
    case KF_EVENT_CALL:
        outcome->undecodable += KF_MIN(KF_MAX(event->call.undecodable, 0), 2);
        break;
    case KF_EVENT_FAULT:
    case KF_EVENT_HIT:
    case KF_EVENT_FAULT_END:
        on_fault(outcome, event);
        break;
    case KF_EVENT_MARK:
        if (event->note.text && outcome->marks.count < MOST_MARKS)
            KF_PUSH(&outcome->marks,
                    (struct kf_mark){event->at_ms, kf_text_clean_copy(event->note.text)});
        break;
    case KF_EVENT_GAP:
        on_gap(outcome, event);
        break;
    case KF_EVENT_STOP:
        outcome->stop_ms = event->at_ms;
        outcome->interruption = event->stop.signal;
        break;
    case KF_EVENT_ABORT:
        keep_text(&outcome->abort, event->note.text);
        outcome->abort_ms = event->at_ms;
        break;
    case KF_EVENT_SCRIPT:
        outcome->script_armed_nothing |=
            kf_text_equal(event->script.state, KF_SCRIPT_DONE) && !event->script.faults;
        if (event->script.id) {
            on_posted_script(outcome, event);
            break;
        }
        keep_text(&outcome->script_name, event->script.name ? event->script.name : "");
        keep_text(&outcome->script_state, event->script.state);
        keep_text(&outcome->script_message, event->script.message);
        break;
    case KF_EVENT_EXIT:
        KF_PUSH(&outcome->commands,
                (struct kf_command_end){event->exit.instance, event->exit.status,
                                        event->exit.signal, event->exit.stopped > 0});
        break;
    case KF_EVENT_END:
        outcome->ended = true;
        keep_text(&outcome->failure, event->end.failure);
        break;
    default:
        break;
    }
}

bool kf_fault_is_satisfied(const struct kf_fault_summary *fault)
{
    return fault->hits || json_is_true(json_object_get(fault->rule, "optional"));
}

static void forget_faults(struct kf_outcome *outcome, size_t most)
{
    size_t newer[2] = {0};
    size_t first = outcome->faults.count;
    for (size_t i = first; i-- > 0;) {
        struct kf_fault_summary fault = outcome->faults.items[i];
        if (fault.end_ms == KF_UNKNOWN || newer[kf_fault_is_satisfied(&fault)]++ < most)
            outcome->faults.items[--first] = fault;
        else
            json_decref(fault.rule);
    }
    if (first)
        KF_DROP_FIRST(&outcome->faults, first);
}

static void free_script(const struct kf_posted_script *script)
{
    free(script->name);
    free(script->state);
    free(script->message);
}

static void forget_scripts(struct kf_outcome *outcome, size_t most)
{
    size_t newer[2] = {0};
    size_t first = outcome->posted_scripts.count;
    for (size_t i = first; i-- > 0;) {
        struct kf_posted_script script = outcome->posted_scripts.items[i];
        bool went_well = kf_text_equal(script.state, KF_SCRIPT_DONE) ||
                         kf_text_equal(script.state, KF_SCRIPT_STOPPED);
        if (kf_text_equal(script.state, KF_SCRIPT_RUNNING) || newer[went_well]++ < most)
            outcome->posted_scripts.items[--first] = script;
        else
            free_script(&script);
    }
    if (first)
        KF_DROP_FIRST(&outcome->posted_scripts, first);
}

void kf_outcome_forget(struct kf_outcome *outcome, size_t most)
{
    forget_faults(outcome, most);
    forget_scripts(outcome, most);
}

void kf_outcome_free(struct kf_outcome *outcome)
{
    for (size_t i = 0; i < outcome->faults.count; i++)
        json_decref(outcome->faults.items[i].rule);
    for (size_t i = 0; i < outcome->marks.count; i++)
        free(outcome->marks.items[i].text);
    for (size_t i = 0; i < outcome->posted_scripts.count; i++)
        free_script(&outcome->posted_scripts.items[i]);
    free(outcome->posted_scripts.items);
    free(outcome->abort);
    free(outcome->marks.items);
    free(outcome->gaps.items);
    json_decref(outcome->options);
    kf_checks_free(&outcome->checks);
    free(outcome->faults.items);
    free(outcome->commands.items);
    free(outcome->failure);
    free(outcome->damage);
    kf_impact_free(&outcome->impact);
    free(outcome->script_name);
    free(outcome->script_state);
    free(outcome->script_message);
}

char *kf_fault_words(const struct kf_fault_summary *fault)
{
    struct kf_buffer words = {0};
    const char *key;
    json_t *value;
    json_object_foreach (fault->rule, key, value) {
        bool bare = json_is_string(value) && !strchr(json_string_value(value), ' ');
        char *text = bare ? kf_strdup(json_string_value(value))
                          : kf_must(json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(9)));
        kf_buffer_printf(&words, "%s%s=%s", words.size ? " " : "", key, text);
        free(text);
    }
    return kf_buffer_text(&words);
}
