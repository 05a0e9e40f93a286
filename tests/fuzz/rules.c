/* Input: a rule as the command line spells it. */
#include "fuzz.h"

#include "base/arena.h"
#include "fault/rule.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct kf_arena arena = {0};
    struct kf_error error = {""};
    struct kf_rule rule;
    struct kf_rule again;
    json_t *keys = kf_rule_split(kf_arena_copy(&arena, data, size), &error);
    if (keys && kf_rule_parse(keys, &rule, &error)) {
        /* A rule in a recording must mean what it meant on the command line. */
        REQUIRE(kf_rule_parse(rule.spelling, &again, &error) &&
                json_equal(rule.spelling, again.spelling));
        for (size_t i = 0; i < rule.settings.count; i++) {
            const struct kf_setting *setting = &rule.settings.items[i];
            kf_path_assign(kf_message_new(&arena, setting->api, setting->api->versions.last,
                                          rule.on == KF_ON_RESPONSE),
                           &setting->path, rule.set_value);
        }
        kf_rule_free(&again);
        kf_rule_free(&rule);
    } else {
        REQUIRE(error.message[0]);
    }
    json_decref(keys);
    kf_arena_free(&arena);
    return 0;
}
