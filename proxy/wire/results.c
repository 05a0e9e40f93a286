#include "wire/results.h"

#include "base/text.h"

struct shape {
    const char *results;
    const char *asked[2]; /* the request's lists */
    const char *names[2]; /* the fields of a result that say what it is for */
    const char *asked_as; /* the request's word for the first of those, if it has another */
};

static const struct shape SHAPES[KF_API_COUNT] = {
    [KF_API_WRITE_TXN_MARKERS] = {"Markers", {"Markers"}, {"ProducerId"}},
    [KF_API_CREATE_ACLS] = {"Results", {"Creations"}},
    [KF_API_DELETE_ACLS] = {"FilterResults", {"Filters"}},
    [KF_API_DESCRIBE_CONFIGS] = {"Results", {"Resources"}, {"ResourceType", "ResourceName"}},
    [KF_API_ALTER_CONFIGS] = {"Responses", {"Resources"}, {"ResourceType", "ResourceName"}},
    [KF_API_INCREMENTAL_ALTER_CONFIGS] = {"Responses",
                                          {"Resources"},
                                          {"ResourceType", "ResourceName"}},
    [KF_API_DESCRIBE_LOG_DIRS] = {"Results", {0}, {"LogDir"}},
    [KF_API_ALTER_CLIENT_QUOTAS] = {"Entries", {"Entries"}, {"Entity"}},
    [KF_API_DESCRIBE_USER_SCRAM_CREDENTIALS] = {"Results", {"Users"}},
    [KF_API_ALTER_USER_SCRAM_CREDENTIALS] = {"Results",
                                             {"Deletions", "Upsertions"},
                                             {"User"},
                                             "Name"},
    [KF_API_DESCRIBE_TRANSACTIONS] = {"TransactionStates",
                                      {"TransactionalIds"},
                                      {"TransactionalId"}},
};

/* The two are of different messages, and have the same fields. */
static void copy_across(const struct kf_message *response, struct kf_value *to,
                        const struct kf_value *from)
{
    if (!to || !from)
        return;
    if (to->is_array) {
        KF_EACH (element, from)
            copy_across(response, kf_append(response, to), element);
    } else if (to->field->type == KF_STRUCT) {
        for (struct kf_value *item = to->items; item->field; item++)
            copy_across(response, item, kf_get(from, item->field->name));
    } else if (kf_type_width(to->field->type)) {
        kf_set_number(to, from->number);
    } else if (from->is_null) {
        kf_set_null(to);
    } else {
        kf_set_bytes(response, to, kf_bytes_of(from));
    }
}

static bool has_result_for(const struct kf_value *results, const char *field, const char *name)
{
    KF_EACH (result, results)
        if (kf_text_equal(kf_get_text(result, field), name))
            return true;
    return false;
}

/* `source` is part of the request, or an earlier result. NULL if it has been answered already. */
static struct kf_value *add_result(const struct kf_message *response, const struct shape *shape,
                                   struct kf_value *results, const struct kf_value *source)
{
    const struct kf_value *alias = shape->asked_as ? kf_get(source, shape->asked_as) : NULL;
    if (alias && has_result_for(results, shape->names[0], kf_text(alias)))
        return NULL;
    if (source->field->type != KF_STRUCT)
        alias = source;
    struct kf_value *result = kf_append(response, results);
    for (size_t i = 0; i < KF_COUNT(shape->names) && shape->names[i]; i++)
        copy_across(response, kf_get(result, shape->names[i]),
                    alias ? alias : kf_get(source, shape->names[i]));
    return result;
}

bool kf_results_rebuild(struct kf_message *response, const struct kf_message *request,
                        kf_result_visitor *visit, void *context)
{
    const struct shape *shape = &SHAPES[response->api->key];
    struct kf_value *results = shape->results ? kf_get(&response->root, shape->results) : NULL;
    if (!results)
        return false;
    const struct kf_value answered = *results;
    const struct kf_value *old_results = &answered;
    kf_set_empty(response, results);
    for (size_t i = 0; i < KF_COUNT(shape->asked) && shape->asked[i]; i++) {
        const struct kf_value *list = kf_get(&request->root, shape->asked[i]);
        KF_EACH (asked, list) {
            struct kf_value *result = add_result(response, shape, results, asked);
            if (result)
                visit(result, asked, context);
        }
    }
    /* The request may name nothing, or be the blank that stands in for a secret one. */
    if (!kf_length(results))
        KF_EACH (old, old_results)
            visit(add_result(response, shape, results, old), NULL, context);
    return true;
}
