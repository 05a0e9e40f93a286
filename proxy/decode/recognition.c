#include "decode/recognition.h"

#include "base/text.h"
#include "wire/codec.h"
#include "wire/cursor.h"

enum { FIXED_HEADER = KF_SIZE_WIDTH + 10, MOST_NEWER_VERSIONS = 8 };

bool kf_may_begin_request(struct kf_bytes start)
{
    size_t size;
    struct kf_request header;
    if (kf_frame_peek(start, KF_DEFAULT_LARGEST_FRAME, &size) == KF_FRAME_BAD_SIZE ||
        (start.size >= KF_SIZE_WIDTH && size < FIXED_HEADER))
        return false;
    if (start.size < FIXED_HEADER || !kf_request_parse(start, &header))
        return true;
    return header.api && header.version >= 0 &&
           header.version <= header.api->versions.last + MOST_NEWER_VERSIONS &&
           header.correlation_id >= 0 &&
           (header.readable ? !header.client_id.size || kf_text_is_clean(header.client_id)
                            : start.size < size);
}

bool kf_is_request(struct kf_bytes start)
{
    size_t size;
    struct kf_request header;
    if (!kf_may_begin_request(start) || start.size < FIXED_HEADER ||
        !kf_request_parse(start, &header) || !header.readable)
        return false;
    bool has_id = header.client_id.size;
    if (kf_frame_peek(start, KF_DEFAULT_LARGEST_FRAME, &size) != KF_FRAME_WHOLE)
        return has_id && kf_missing_records(header.api, header.version, false, header.body);
    /* A client that is newer than the table begins with this. */
    if (header.key == KF_API_API_VERSIONS && has_id)
        return true;
    struct kf_arena arena = {0};
    const struct kf_message *request =
        kf_api_is(header.api, KF_SECRET)
            ? NULL
            : kf_decode(&arena, header.api, header.version, false, header.body);
    /* Zeros read as a Produce, and other protocols' headers are mostly zeros. */
    bool fits = request && (has_id || (!request->tail.size && header.key != KF_API_PRODUCE));
    kf_arena_free(&arena);
    return fits;
}

bool kf_is_replication(const struct kf_message *request)
{
    if (!request || request->api->key != KF_API_FETCH)
        return false;
    const struct kf_value *state = kf_get(&request->root, "ReplicaState");
    return kf_get_number(state && !state->unsent ? state : &request->root, "ReplicaId") >= 0;
}
