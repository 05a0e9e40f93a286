#include "http/metrics.h"

#include <inttypes.h>
#include <stdlib.h>

enum { LONGEST_LABEL = 255 };

static const int64_t BUCKET_MS[KF_PAUSE_BUCKETS] = {100,   500,   1000,  2500,  5000,
                                                    10000, 30000, 60000, 300000};

static char *escape(const char *text)
{
    struct kf_buffer escaped = {0};
    for (; *text; text++) {
        kf_buffer_puts(&escaped, *text == '\\' || *text == '"' || *text == '\n' ? "\\" : "");
        kf_buffer_add(&escaped, *text == '\n' ? "n" : text, 1);
    }
    return kf_buffer_text(&escaped);
}

/* Groups past the first hundred, and any whose id is too long, share the empty id. */
static struct kf_group_counts *counts_of(struct kf_metrics *metrics, const char *id)
{
    size_t named = metrics->slots.count - (kf_map_get(&metrics->slots, kf_text_key("")) != NULL);
    if (strlen(id) > LONGEST_LABEL ||
        (named == KF_NAMED_GROUPS && !kf_map_get(&metrics->slots, kf_text_key(id))))
        id = "";
    size_t *slot = kf_map_get_or_add(&metrics->slots, kf_text_key(id), sizeof *slot);
    if (metrics->slots.count > metrics->groups.count) {
        *slot = metrics->groups.count;
        KF_PUSH(&metrics->groups, (struct kf_group_counts){escape(id)});
    }
    return &metrics->groups.items[*slot];
}

void kf_metrics_on_event(struct kf_metrics *metrics, const struct kf_faults *faults,
                         const struct kf_event *event)
{
    metrics->aborts += event->type == KF_EVENT_ABORT;
    const struct kf_call_event *call = event->type == KF_EVENT_CALL ? &event->call : NULL;
    if (call && call->first_new_stage <= KF_ANSWERED && call->stage_ms[KF_ANSWERED]) {
        const struct kf_message *answer = call->messages[KF_ANSWERED];
        int64_t code = answer ? kf_message_error(answer) : call->faults.count ? 0 : call->error;
        metrics->broker_errors[code > 0 && code < KF_ERROR_COUNT ? code : 0] += code != 0;
    }
    if (event->type == KF_EVENT_HIT)
        metrics->hits[kf_rule_action(&kf_faults_get(faults, event->fault.id)->rule)]++;
}

void kf_metrics_on_observation(struct kf_metrics *metrics, const struct kf_observation *observation)
{
    if (observation->group->has_no_id)
        return;
    if (observation->kind != KF_OBSERVED_REBALANCE_END &&
        observation->kind != KF_OBSERVED_PAUSE_END)
        return;
    struct kf_group_counts *counts = counts_of(metrics, observation->group->id);
    if (observation->kind == KF_OBSERVED_REBALANCE_END) {
        const struct kf_rebalance *rebalance = kf_group_last_rebalance(observation->group);
        counts->rebalances[rebalance->cause.kind]++;
        counts->rebalancing_ms += rebalance->end_ms - rebalance->start_ms;
        return;
    }
    int64_t pause_ms = KF_MAX(observation->event.at_ms - observation->at_ms, 0);
    size_t bucket = 0;
    while (bucket < KF_PAUSE_BUCKETS && pause_ms > BUCKET_MS[bucket])
        bucket++;
    counts->pauses[bucket]++;
    counts->pause_ms += pause_ms;
}

static void declare(struct evbuffer *out, const char *name, const char *type, const char *help)
{
    evbuffer_add_printf(out, "# HELP kafault_%s %s\n# TYPE kafault_%s %s\n", name, help, name,
                        type);
}

static void write_traffic(const struct kf_proxy *proxy, struct evbuffer *out)
{
    declare(out, "connections", "gauge", "Client connections that are open.");
    evbuffer_add_printf(out, "kafault_connections %" PRId64 "\n", proxy->open_connections);
    declare(out, "requests_total", "counter", "Kafka requests received.");
    for (int key = 0; key <= KF_API_COUNT; key++)
        if (proxy->requests[key])
            evbuffer_add_printf(out, "kafault_requests_total{api=\"%s\"} %" PRId64 "\n",
                                key < KF_API_COUNT ? kf_apis[key].name : "unknown",
                                proxy->requests[key]);
}

static void write_brokers(const struct kf_metrics *metrics, const struct kf_proxy *proxy,
                          struct evbuffer *out)
{
    size_t unreachable = 0;
    for (size_t i = 0; i < proxy->broker_map.brokers.count; i++)
        unreachable += proxy->broker_map.brokers.items[i]->is_unreachable;
    declare(out, "brokers_unreachable", "gauge", "Brokers that the last attempt did not reach.");
    evbuffer_add_printf(out, "kafault_brokers_unreachable %zu\n", unreachable);
    declare(out, "failed_dials_total", "counter", "Client connections that reached no broker.");
    evbuffer_add_printf(out, "kafault_failed_dials_total %" PRId64 "\n", proxy->failed_dials);
    declare(out, "broker_errors_total", "counter", "Responses in which a broker gave an error.");
    for (int code = 0; code < KF_ERROR_COUNT; code++)
        if (metrics->broker_errors[code])
            evbuffer_add_printf(out, "kafault_broker_errors_total{error=\"%s\"} %" PRId64 "\n",
                                code ? kf_error_name(code) : "UNKNOWN",
                                metrics->broker_errors[code]);
}

static void write_faults(const struct kf_metrics *metrics, const struct kf_faults *faults,
                         struct evbuffer *out)
{
    int64_t armed[KF_ACTION_KINDS] = {0};
    for (size_t i = 0; i < faults->live.count; i++)
        armed[kf_rule_action(&faults->live.items[i]->rule)] += !faults->live.items[i]->ended;
    declare(out, "faults_armed", "gauge", "Faults that have not ended.");
    for (size_t i = 0; i < KF_ACTION_KINDS; i++)
        evbuffer_add_printf(out, "kafault_faults_armed{action=\"%s\"} %" PRId64 "\n",
                            KF_ACTION_WORDS[i], armed[i]);
    declare(out, "fault_hits_total", "counter", "Times that a fault fired, or in a dry run would.");
    for (size_t i = 0; i < KF_ACTION_KINDS; i++)
        evbuffer_add_printf(out, "kafault_fault_hits_total{action=\"%s\"} %" PRId64 "\n",
                            KF_ACTION_WORDS[i], metrics->hits[i]);
}

static void write_rebalances(const struct kf_group_counts *row, struct evbuffer *out)
{
    for (int kind = 0; kind < KF_CAUSE_KINDS; kind++)
        evbuffer_add_printf(
            out, "kafault_rebalances_total{group=\"%s\",cause=\"%s\"} %" PRId64 "\n", row->label,
            kf_cause_name((enum kf_cause_kind)kind), row->rebalances[kind]);
}

static void write_rebalancing(const struct kf_group_counts *row, struct evbuffer *out)
{
    evbuffer_add_printf(out, "kafault_rebalancing_seconds_total{group=\"%s\"} %.3f\n", row->label,
                        (double)row->rebalancing_ms / 1000);
}

static void write_pauses(const struct kf_group_counts *row, struct evbuffer *out)
{
    int64_t total = 0;
    for (size_t i = 0; i < KF_PAUSE_BUCKETS; i++)
        evbuffer_add_printf(out,
                            "kafault_pause_seconds_bucket{group=\"%s\",le=\"%g\"} %" PRId64 "\n",
                            row->label, (double)BUCKET_MS[i] / 1000, total += row->pauses[i]);
    total += row->pauses[KF_PAUSE_BUCKETS];
    evbuffer_add_printf(out,
                        "kafault_pause_seconds_bucket{group=\"%s\",le=\"+Inf\"} %" PRId64 "\n"
                        "kafault_pause_seconds_sum{group=\"%s\"} %.3f\n"
                        "kafault_pause_seconds_count{group=\"%s\"} %" PRId64 "\n",
                        row->label, total, row->label, (double)row->pause_ms / 1000, row->label,
                        total);
}

static void write_members(const struct kf_group_counts *row, struct evbuffer *out)
{
    evbuffer_add_printf(out, "kafault_group_members{group=\"%s\"} %zu\n", row->label, row->members);
}

static void write_paused(const struct kf_group_counts *row, struct evbuffer *out)
{
    evbuffer_add_printf(out, "kafault_paused_partitions{group=\"%s\"} %zu\n", row->label,
                        row->paused);
}

static void write_partly_seen(const struct kf_group_counts *row, struct evbuffer *out)
{
    evbuffer_add_printf(out, "kafault_group_partly_seen{group=\"%s\"} %d\n", row->label,
                        row->partly_seen > 0);
}

static void write_groups(struct kf_metrics *metrics, const struct kf_model *model,
                         struct evbuffer *out)
{
    static const struct {
        const char *name, *type, *help;
        void (*write)(const struct kf_group_counts *row, struct evbuffer *out);
    } families[] = {
        {"group_members", "gauge", "Members that the coordinator counts.", write_members},
        {"rebalances_total", "counter", "Rebalances that have ended.", write_rebalances},
        {"rebalancing_seconds_total", "counter", "The time that they took.", write_rebalancing},
        {"paused_partitions", "gauge", "Partitions that no owner fetches.", write_paused},
        {"group_partly_seen", "gauge", "1 if some members do not come through this proxy.",
         write_partly_seen},
        {"pause_seconds", "histogram", "Pauses of partitions that have ended.", write_pauses},
    };
    for (size_t i = 0; i < metrics->groups.count; i++) {
        struct kf_group_counts *row = &metrics->groups.items[i];
        row->members = row->paused = row->partly_seen = 0;
    }
    for (size_t g = 0; g < model->groups.count; g++) {
        const struct kf_group *group = model->groups.items[g];
        struct kf_group_counts *row = counts_of(metrics, group->id);
        bool is_partly_seen = kf_group_has_unseen_members(group);
        row->members += group->active.count;
        row->partly_seen += is_partly_seen;
        for (size_t i = 0; group->active.count && i < group->partitions.count; i++) {
            const struct kf_partition *partition = group->partitions.items[i];
            row->paused += partition->paused_since_ms &&
                           (!is_partly_seen || (partition->owner && partition->owner->client));
        }
    }
    for (size_t f = 0; f < KF_COUNT(families); f++) {
        declare(out, families[f].name, families[f].type, families[f].help);
        for (size_t i = 0; i < metrics->groups.count; i++)
            families[f].write(&metrics->groups.items[i], out);
    }
}

void kf_metrics_write(struct kf_metrics *metrics, const struct kf_proxy *proxy,
                      bool is_recorder_failing, struct evbuffer *out)
{
    write_traffic(proxy, out);
    write_brokers(metrics, proxy, out);
    declare(out, "recorder_failing", "gauge", "1 while events cannot be written to a recording.");
    evbuffer_add_printf(out, "kafault_recorder_failing %d\n", is_recorder_failing);
    write_faults(metrics, proxy->faults, out);
    declare(out, "aborts_total", "counter", "Times that --abort-if-paused undid every fault.");
    evbuffer_add_printf(out, "kafault_aborts_total %" PRId64 "\n", metrics->aborts);
    write_groups(metrics, proxy->faults->model, out);
}

void kf_metrics_free(struct kf_metrics *metrics)
{
    for (size_t i = 0; i < metrics->groups.count; i++)
        free(metrics->groups.items[i].label);
    free(metrics->groups.items);
    kf_map_free(&metrics->slots, free);
}
