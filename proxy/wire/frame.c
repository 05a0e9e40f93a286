#include "wire/frame.h"

#include <string.h>

#include "wire/codec.h"
#include "wire/cursor.h"

enum kf_frame_status kf_frame_peek(struct kf_bytes in, size_t largest, size_t *size)
{
    int64_t claimed;
    *size = KF_SIZE_WIDTH;
    if (!kf_read_number(&in, KF_SIZE_WIDTH, &claimed))
        return KF_FRAME_PARTIAL;
    if (claimed < 0 || (size_t)claimed > largest)
        return KF_FRAME_BAD_SIZE;
    *size += (size_t)claimed;
    return (size_t)claimed <= in.size ? KF_FRAME_WHOLE : KF_FRAME_PARTIAL;
}

static struct kf_bytes after_size(struct kf_bytes frame)
{
    return (struct kf_bytes){frame.data + KF_SIZE_WIDTH, frame.size - KF_SIZE_WIDTH};
}

static bool skip_tags(struct kf_bytes *in)
{
    uint32_t count;
    uint32_t tag;
    struct kf_bytes content;
    if (!kf_read_varint(in, &count))
        return false;
    while (count--)
        if (!kf_read_tag(in, &tag, &content))
            return false;
    return true;
}

/* A client cannot know whether ApiVersions will be understood, so its header never has tags. */
static bool response_header_has_tags(const struct kf_api *api, int version)
{
    return api && api->key != KF_API_API_VERSIONS && kf_versions_contain(api->flexible, version);
}

static bool read_client_id(struct kf_bytes *in, struct kf_bytes *client_id)
{
    int64_t length;
    return kf_read_number(in, 2, &length) &&
           (length < 0 || kf_read_bytes(in, (size_t)length, client_id));
}

bool kf_request_parse(struct kf_bytes frame, struct kf_request *request)
{
    struct kf_bytes in = after_size(frame);
    int64_t key;
    int64_t version;
    int64_t correlation_id;
    *request = (struct kf_request){.header = in};
    if (!kf_read_number(&in, 2, &key) || !kf_read_number(&in, 2, &version) ||
        !kf_read_number(&in, 4, &correlation_id))
        return false;
    request->api = kf_api_by_key((int)key);
    request->key = (int16_t)key;
    request->version = (int16_t)version;
    request->correlation_id = (int32_t)correlation_id;

    bool has_client_id = key != KF_API_CONTROLLED_SHUTDOWN || version > 0;
    bool has_tags = request->api && kf_versions_contain(request->api->flexible, (int)version);
    request->readable = (!has_client_id || read_client_id(&in, &request->client_id)) &&
                        (!has_tags || skip_tags(&in));
    request->header.size -= in.size;
    request->body = in;
    return true;
}

bool kf_response_correlation_id(struct kf_bytes frame, int32_t *correlation_id)
{
    struct kf_bytes in = after_size(frame);
    int64_t number;
    if (!kf_read_number(&in, 4, &number))
        return false;
    *correlation_id = (int32_t)number;
    return true;
}

static bool refuses_version(struct kf_bytes api_versions_body)
{
    int64_t code;
    return kf_read_number(&api_versions_body, 2, &code) && code == KF_ERR_UNSUPPORTED_VERSION;
}

static bool skip_response_header(struct kf_bytes *in, const struct kf_api *api, int version)
{
    struct kf_bytes correlation_id;
    return api && kf_read_bytes(in, 4, &correlation_id) &&
           (!response_header_has_tags(api, version) || skip_tags(in));
}

size_t kf_response_missing_records(struct kf_bytes start, const struct kf_api *api, int version)
{
    struct kf_bytes in = after_size(start);
    return skip_response_header(&in, api, version) ? kf_missing_records(api, version, true, in) : 0;
}

struct kf_response kf_response_parse(struct kf_arena *arena, struct kf_bytes frame,
                                     const struct kf_api *api, int version)
{
    struct kf_bytes in = after_size(frame);
    struct kf_response response = {.header = in};
    if (!skip_response_header(&in, api, version))
        return response;
    response.header.size -= in.size;
    if (api->key == KF_API_API_VERSIONS && refuses_version(in))
        version = 0;
    response.message = kf_decode(arena, api, version, true, in);
    return response;
}

static size_t begin_frame(struct kf_buffer *out)
{
    kf_write_number(out, KF_SIZE_WIDTH, 0);
    return out->size;
}

static void end_frame(struct kf_buffer *out, size_t start, const struct kf_message *message)
{
    kf_encode(message, out);
    kf_store_number(out->data + start - KF_SIZE_WIDTH, KF_SIZE_WIDTH, (int64_t)(out->size - start));
}

void kf_frame_write(struct kf_buffer *out, struct kf_bytes header, const struct kf_message *message)
{
    size_t start = begin_frame(out);
    kf_buffer_add(out, header.data, header.size);
    end_frame(out, start, message);
}

void kf_request_write(struct kf_buffer *out, int32_t correlation_id, const char *client_id,
                      const struct kf_message *message)
{
    size_t start = begin_frame(out);
    size_t length = client_id ? strnlen(client_id, INT16_MAX) : 0;
    kf_write_number(out, 2, message->api->key);
    kf_write_number(out, 2, message->version);
    kf_write_number(out, 4, correlation_id);
    kf_write_number(out, 2, client_id ? (int64_t)length : -1);
    kf_buffer_add(out, client_id, length);
    if (message->flexible)
        kf_write_varint(out, 0);
    end_frame(out, start, message);
}

void kf_response_write(struct kf_buffer *out, int32_t correlation_id,
                       const struct kf_message *message)
{
    size_t start = begin_frame(out);
    kf_write_number(out, 4, correlation_id);
    if (response_header_has_tags(message->api, message->version))
        kf_write_varint(out, 0);
    end_frame(out, start, message);
}
