/* Input: an API key, a version, 1 for a response, and a body. */
#include "fuzz.h"

#include <string.h>

#include "recording/message_json.h"
#include "wire/codec.h"
#include "wire/embedded.h"

/* The input may spell a number at more length than needed; what kafault writes must be stable. */
static void check_round_trip(const struct kf_message *message)
{
    struct kf_buffer first = {0};
    struct kf_buffer second = {0};
    kf_encode(message, &first);
    const struct kf_message *again = kf_decode(message->arena, message->api, message->version,
                                               message->is_response, kf_buffer_bytes(&first));
    REQUIRE(again);
    struct kf_message *copy = kf_message_copy(again);
    kf_unfold(copy);
    kf_fold(copy);
    kf_encode(copy, &second);
    REQUIRE(first.size == second.size &&
            (!first.size || memcmp(first.data, second.data, first.size) == 0));
    kf_buffer_free(&first);
    kf_buffer_free(&second);
}

static void check_json(const struct kf_message *message)
{
    struct kf_buffer text = {0};
    struct kf_error error;
    kf_message_to_json(message, &text);
    char *start = kf_buffer_text(&text);
    const struct kf_json *json = kf_json_parse(start, start + text.size, message->arena, &error);
    struct kf_message *read =
        kf_message_new(message->arena, message->api, message->version, message->is_response);
    REQUIRE(json && kf_message_from_json(read, json, &error));
    kf_buffer_free(&text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 3)
        return 0;
    struct kf_arena arena = {0};
    struct kf_bytes body = {data + 3, size - 3};
    const struct kf_message *message =
        kf_decode(&arena, kf_api_by_key(data[0]), data[1], data[2] & 1, body);
    if (message) {
        check_round_trip(message);
        check_json(message);
    }
    kf_decode_embedded(&arena, data[2] & 1 ? &kf_assignment_schema : &kf_subscription_schema, body);
    kf_arena_free(&arena);
    return 0;
}
