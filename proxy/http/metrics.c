#include "http/metrics.h"

#include <inttypes.h>
#include <stdlib.h>

enum { LONGEST_LABEL = 255 };

static const int64_t BUCKET_MS[KF_PAUSE_BUCKETS] = {100,   500,   1000,  2500,  5000,
                                                    10000, 30000, 60000, 300000};

/* Groups past the first hundred, and any whose id is too long or empty, share the last slot. */
static size_t slot_of(const struct kf_model *model, const struct kf_group *group)
{
    bool is_fit = *group->id && strlen(group->id) <= LONGEST_LABEL;
    for (size_t i = 0; is_fit && i < KF_MIN(model->groups.count, KF_NAMED_GROUPS); i++)
        if (model->groups.items[i] == group)
            return i;
    return KF_NAMED_GROUPS;
}

static struct kf_group_counts *counts_at(struct kf_metrics *metrics, size_t slot)
{
    while (metrics->groups.count <= slot)
        KF_PUSH(&metrics->groups, (struct kf_group_counts){.pause_ms = 0});
    return &metrics->groups.items[slot];
}

void kf_metrics_on_event(struct kf_metrics *metrics, const struct kf_faults *faults,
                         const struct kf_event *event)
{
    metrics->aborts += event->type == KF_EVENT_ABORT;
    if (event->type == KF_EVENT_HIT)
        metrics->hits[kf_rule_action(&kf_faults_get(faults, event->fault.id)->rule)]++;
}

void kf_metrics_on_observation(struct kf_metrics *metrics, const struct kf_observation *observation)
{
    if (observation->kind != KF_OBSERVED_REBALANCE_END &&
        observation->kind != KF_OBSERVED_FIRST_FETCH)
        return;
    struct kf_group_counts *counts =
        counts_at(metrics, slot_of(observation->group->model, observation->group));
    if (observation->kind == KF_OBSERVED_REBALANCE_END) {
        const struct kf_rebalance *rebalance = kf_group_last_rebalance(observation->group);
        counts->rebalances[rebalance->cause.kind]++;
        counts->rebalancing_ms += rebalance->end_ms - rebalance->start_ms;
        return;
    }
    const struct kf_reassignment *reassignment = kf_partition_reassignment(observation->partition);
    if (!reassignment || !reassignment->paused || reassignment->to != observation->member)
        return;
    size_t bucket = 0;
    while (bucket < KF_PAUSE_BUCKETS && reassignment->pause_ms > BUCKET_MS[bucket])
        bucket++;
    counts->pauses[bucket]++;
    counts->pause_ms += reassignment->pause_ms;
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

/* One value of the label `group`. */
struct row {
    char *label;
    const struct kf_group_counts *counts;
    size_t members, paused;
};

static char *escape(const char *text)
{
    struct kf_buffer escaped = {0};
    for (; *text; text++) {
        kf_buffer_puts(&escaped, *text == '\\' || *text == '"' || *text == '\n' ? "\\" : "");
        kf_buffer_add(&escaped, *text == '\n' ? "n" : text, 1);
    }
    return kf_buffer_text(&escaped);
}

static void write_rebalances(const struct row *row, struct evbuffer *out)
{
    for (int kind = 0; kind < KF_CAUSE_KINDS; kind++)
        evbuffer_add_printf(
            out, "kafault_rebalances_total{group=\"%s\",cause=\"%s\"} %" PRId64 "\n", row->label,
            kf_cause_name((enum kf_cause_kind)kind), row->counts->rebalances[kind]);
}

static void write_rebalancing(const struct row *row, struct evbuffer *out)
{
    evbuffer_add_printf(out, "kafault_rebalancing_seconds_total{group=\"%s\"} %.3f\n", row->label,
                        (double)row->counts->rebalancing_ms / 1000);
}

static void write_pauses(const struct row *row, struct evbuffer *out)
{
    int64_t total = 0;
    for (size_t i = 0; i < KF_PAUSE_BUCKETS; i++)
        evbuffer_add_printf(
            out, "kafault_pause_seconds_bucket{group=\"%s\",le=\"%g\"} %" PRId64 "\n", row->label,
            (double)BUCKET_MS[i] / 1000, total += row->counts->pauses[i]);
    total += row->counts->pauses[KF_PAUSE_BUCKETS];
    evbuffer_add_printf(out,
                        "kafault_pause_seconds_bucket{group=\"%s\",le=\"+Inf\"} %" PRId64 "\n"
                        "kafault_pause_seconds_sum{group=\"%s\"} %.3f\n"
                        "kafault_pause_seconds_count{group=\"%s\"} %" PRId64 "\n",
                        row->label, total, row->label, (double)row->counts->pause_ms / 1000,
                        row->label, total);
}

static void write_members(const struct row *row, struct evbuffer *out)
{
    evbuffer_add_printf(out, "kafault_group_members{group=\"%s\"} %zu\n", row->label, row->members);
}

static void write_paused(const struct row *row, struct evbuffer *out)
{
    evbuffer_add_printf(out, "kafault_paused_partitions{group=\"%s\"} %zu\n", row->label,
                        row->paused);
}

static void write_groups(struct kf_metrics *metrics, const struct kf_model *model,
                         struct evbuffer *out)
{
    static const struct {
        const char *name, *type, *help;
        void (*write)(const struct row *row, struct evbuffer *out);
    } families[] = {
        {"group_members", "gauge", "Members that the coordinator counts.", write_members},
        {"rebalances_total", "counter", "Rebalances that have ended.", write_rebalances},
        {"rebalancing_seconds_total", "counter", "The time that they took.", write_rebalancing},
        {"paused_partitions", "gauge", "Partitions that no owner fetches.", write_paused},
        {"pause_seconds", "histogram", "Pauses of partitions that have ended.", write_pauses},
    };
    struct row rows[KF_NAMED_GROUPS + 1] = {{0}};
    counts_at(metrics, KF_NAMED_GROUPS);
    for (size_t g = 0; g < model->groups.count; g++) {
        const struct kf_group *group = model->groups.items[g];
        size_t slot = slot_of(model, group);
        struct row *row = &rows[slot];
        if (!row->label)
            row->label = escape(slot < KF_NAMED_GROUPS ? group->id : "");
        row->counts = counts_at(metrics, slot);
        row->members += group->active.count;
        for (size_t i = 0; group->active.count && i < group->partitions.count; i++)
            row->paused += group->partitions.items[i]->paused_since_ms != 0;
    }
    for (size_t f = 0; f < KF_COUNT(families); f++) {
        declare(out, families[f].name, families[f].type, families[f].help);
        for (size_t i = 0; i < KF_COUNT(rows); i++)
            if (rows[i].label)
                families[f].write(&rows[i], out);
    }
    for (size_t i = 0; i < KF_COUNT(rows); i++)
        free(rows[i].label);
}

void kf_metrics_write(struct kf_metrics *metrics, const struct kf_proxy *proxy,
                      struct evbuffer *out)
{
    write_traffic(proxy, out);
    write_faults(metrics, proxy->faults, out);
    declare(out, "aborts_total", "counter", "Times that --abort-if-paused undid every fault.");
    evbuffer_add_printf(out, "kafault_aborts_total %" PRId64 "\n", metrics->aborts);
    write_groups(metrics, proxy->faults->model, out);
}

void kf_metrics_free(struct kf_metrics *metrics)
{
    free(metrics->groups.items);
}
