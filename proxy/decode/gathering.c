#include "decode/gathering.h"

#include <stdlib.h>
#include <string.h>

/* The last partition, the last topic and the message each end with a count of tags. */
enum { CLOSING_TAG_COUNTS = 3 };

void kf_gathering_add(struct kf_gathering *gathering, struct kf_bytes piece)
{
    size_t count = gathering->holes.count;
    struct kf_hole *last = count ? &gathering->holes.items[count - 1] : NULL;
    if (piece.data)
        kf_buffer_add(&gathering->kept, piece.data, piece.size);
    else if (last && last->at + last->size == gathering->size)
        last->size += piece.size;
    else
        KF_PUSH(&gathering->holes, (struct kf_hole){gathering->size, piece.size});
    gathering->size += piece.size;
}

struct kf_bytes kf_gathering_start(const struct kf_gathering *gathering)
{
    return (struct kf_bytes){gathering->kept.data, gathering->holes.count
                                                       ? gathering->holes.items[0].at
                                                       : gathering->size};
}

struct kf_bytes kf_gathering_frame(struct kf_gathering *gathering)
{
    if (gathering->kept.size == gathering->size)
        return kf_buffer_bytes(&gathering->kept);
    /* The pages of a large hole are never touched, and so take no memory. */
    uint8_t *frame = kf_alloc(gathering->size);
    size_t from = 0;
    size_t to = 0;
    for (size_t i = 0; i <= gathering->holes.count; i++) {
        struct kf_hole hole = i < gathering->holes.count ? gathering->holes.items[i]
                                                         : (struct kf_hole){gathering->size};
        if (hole.at > to)
            memcpy(frame + to, gathering->kept.data + from, hole.at - to);
        from += hole.at - to;
        to = hole.at + hole.size;
    }
    kf_buffer_free(&gathering->kept);
    gathering->kept = (struct kf_buffer){frame, gathering->size, gathering->size};
    return kf_buffer_bytes(&gathering->kept);
}

/* Advances `next` past the holes that lie within records. Both come in the frame's order. */
static void pass_holes(const struct kf_gathering *gathering, const struct kf_message *message,
                       const struct kf_value *value, size_t *next)
{
    if (value->absent || value->unsent || value->is_null)
        return;
    if (value->is_array || value->field->type == KF_STRUCT) {
        size_t count = value->is_array ? kf_length(value) : value->field->child_count;
        for (size_t i = 0; i < count; i++)
            pass_holes(gathering, message, &value->items[i], next);
    } else if (value->field->type == KF_RECORDS && value->length) {
        size_t from = (size_t)(value->bytes - gathering->kept.data);
        size_t to = from + (size_t)value->length;
        if (message->flexible && !message->tail.size && gathering->size - to <= CLOSING_TAG_COUNTS)
            to = gathering->size;
        for (; *next < gathering->holes.count; ++*next) {
            struct kf_hole hole = gathering->holes.items[*next];
            if (hole.at < from || hole.at + hole.size > to)
                break;
        }
    }
}

bool kf_gathering_lacks_only_records(const struct kf_gathering *gathering,
                                     const struct kf_message *message)
{
    size_t next = 0;
    pass_holes(gathering, message, &message->root, &next);
    return next == gathering->holes.count;
}

void kf_gathering_free(struct kf_gathering *gathering)
{
    kf_buffer_free(&gathering->kept);
    free(gathering->holes.items);
    *gathering = (struct kf_gathering){0};
}
