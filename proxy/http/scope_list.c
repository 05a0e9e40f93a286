#include "http/scope_list.h"

#include <inttypes.h>

#include "model/pattern.h"

struct kf_scope *kf_scope_with_id(const struct kf_control *control, int64_t id)
{
    for (size_t i = 0; i < control->scopes.count; i++)
        if (control->scopes.items[i]->id == id)
            return control->scopes.items[i];
    return NULL;
}

bool kf_input_scope(const struct kf_control *control, struct kf_exchange *exchange,
                    struct kf_scope **scope)
{
    int64_t id = 0;
    if (!kf_input_number(exchange, "scope", 1, INT32_MAX, &id))
        return false;
    return !id || (*scope = kf_scope_with_id(control, id)) ||
           kf_refuse(exchange, KF_HTTP_NOT_FOUND, "scope", "scope %" PRId64 " is not open", id);
}

struct kf_scope *kf_scope_of_group(const struct kf_control *control, const char *group)
{
    for (size_t i = 0; i < control->scopes.count; i++)
        if (kf_patterns_match(control->scopes.items[i]->patterns, group))
            return control->scopes.items[i];
    return NULL;
}
