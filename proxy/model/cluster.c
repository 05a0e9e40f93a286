#include "model/cluster.h"

#include <stdlib.h>

#include "base/json.h"
#include "base/text.h"

void kf_cluster_on_broker(struct kf_model *model, const struct kf_event *event)
{
    for (size_t i = 0; i < model->brokers.count; i++) {
        if (model->brokers.items[i].id == event->broker.id) {
            kf_replace(&model->brokers.items[i].rack,
                       event->broker.port ? event->broker.rack : NULL);
            if (!event->broker.port)
                KF_SWAP_REMOVE(&model->brokers, i);
            return;
        }
    }
    KF_PUSH(&model->brokers,
            (struct kf_known_broker){event->broker.id, kf_strdup(event->broker.rack)});
}

struct kf_known_topic *kf_cluster_topic(struct kf_model *model, const char *name)
{
    struct kf_known_topic *topic = kf_map_get(&model->topics, kf_text_key(name));
    if (!topic) {
        topic = kf_alloc(sizeof *topic);
        topic->name = kf_strdup(name);
        topic->partitions = topic->partitions_before = KF_UNKNOWN;
        kf_map_put(&model->topics, kf_text_key(name), topic);
    }
    return topic;
}

bool kf_cluster_on_topic(struct kf_model *model, const struct kf_event *event)
{
    if (!event->topic.name)
        return false;
    struct kf_known_topic *topic = kf_cluster_topic(model, event->topic.name);
    uint64_t replicas = kf_hash(kf_text_key(event->topic.replicas ? event->topic.replicas : ""));
    if (event->topic.partitions != topic->partitions) {
        topic->partitions_before = topic->partitions;
        topic->partitions = KF_MIN(event->topic.partitions, INT32_MAX);
        topic->resized_ms = event->at_ms;
    } else if (replicas != topic->replicas && topic->partitions != KF_UNKNOWN) {
        topic->replicas_moved_ms = event->at_ms;
    }
    topic->replicas = replicas;
    topic->told_ms = event->at_ms;

    const char *id = event->topic.id;
    kf_replace(&topic->id, topic->partitions ? id : NULL);
    if (!id || kf_map_get(&model->topics_by_id, kf_text_key(id)))
        return false;
    kf_map_put(&model->topics_by_id, kf_text_key(id), topic);
    return kf_map_get(&model->topics, kf_text_key(id));
}

void kf_cluster_on_rack(struct kf_model *model, const struct kf_event *event)
{
    if (event->type == KF_EVENT_FAULT) {
        const char *rack = kf_json_text(event->fault.rule, "rack");
        KF_PUSH(&model->rack_faults,
                (struct kf_rack_fault){event->fault.id, kf_json_number(event->fault.rule, "broker"),
                                       kf_text_equal(rack, "null") ? NULL : kf_strdup(rack)});
    }
    for (size_t i = 0; i < model->rack_faults.count; i++) {
        struct kf_rack_fault *fault = &model->rack_faults.items[i];
        if (fault->id != event->fault.id || event->type == KF_EVENT_FAULT)
            continue;
        if (fault->has_hit == (event->type == KF_EVENT_FAULT_END)) {
            model->rack_fault = fault->id;
            model->rack_fault_ms = event->at_ms;
        }
        fault->has_hit = true;
        if (event->type == KF_EVENT_FAULT_END) {
            free(fault->rack);
            KF_SWAP_REMOVE(&model->rack_faults, i);
        }
        return;
    }
}

const char *kf_cluster_rack(const struct kf_model *model, int64_t broker)
{
    const struct kf_rack_fault *latest = NULL;
    for (size_t i = 0; i < model->rack_faults.count; i++) {
        const struct kf_rack_fault *fault = &model->rack_faults.items[i];
        if (fault->broker == broker && fault->has_hit && (!latest || fault->id > latest->id))
            latest = fault;
    }
    for (size_t i = 0; i < model->brokers.count; i++)
        if (model->brokers.items[i].id == broker && model->brokers.items[i].rack)
            return model->brokers.items[i].rack;
    return latest ? latest->rack : NULL;
}

void kf_known_topic_free(void *memory)
{
    struct kf_known_topic *topic = memory;
    free(topic->name);
    free(topic->id);
    free(topic);
}

void kf_cluster_free(struct kf_model *model)
{
    for (size_t i = 0; i < model->brokers.count; i++)
        free(model->brokers.items[i].rack);
    for (size_t i = 0; i < model->rack_faults.count; i++)
        free(model->rack_faults.items[i].rack);
    free(model->brokers.items);
    free(model->rack_faults.items);
    kf_map_free(&model->topics_by_id, NULL);
    kf_map_free(&model->topics, kf_known_topic_free);
}
