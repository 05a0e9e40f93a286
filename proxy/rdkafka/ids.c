#include "rdkafka/ids.h"

#include <ctype.h>
#include <event2/util.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/map.h"
#include "rdkafka/link.h"

enum { OFFSET_BITS = 48, FIRST_SLOTS = 1024 };

/* Each is a prefix that is the run's own, and then the record's number. */
static const struct {
    const char *placeholder;
    int digits, base;
} SHAPES[KF_ID_SHAPES] = {{"{id}", 9, 10}, {"{uuid}", 12, 16}, {"{number}", 9, 10}};

void kf_ids_invent(struct kf_ids *ids)
{
    uint32_t bits[4];
    evutil_secure_rng_get_bytes(bits, sizeof bits);
    snprintf(ids->prefixes[0], sizeof ids->prefixes[0], "k%08x%03xr", bits[0], bits[1] & 0xfff);
    snprintf(ids->prefixes[1], sizeof ids->prefixes[1], "%08x-%04x-4%03x-8%03x-", bits[0],
             bits[1] >> 16, bits[1] & 0xfff, bits[2] & 0xfff);
    /* JavaScript keeps every digit of a number below 9,007,199,254,740,992. */
    snprintf(ids->prefixes[2], sizeof ids->prefixes[2], "%u", 1000000 + bits[3] % 8000000);
}

void kf_ids_fill(const struct kf_ids *ids, const char *template, size_t number,
                 struct kf_buffer *out)
{
    while (*template) {
        size_t shape = 0;
        while (shape < KF_ID_SHAPES &&
               strncmp(template, SHAPES[shape].placeholder, strlen(SHAPES[shape].placeholder)) != 0)
            shape++;
        size_t length = shape < KF_ID_SHAPES ? strlen(SHAPES[shape].placeholder)
                                             : 1 + strcspn(template + 1, "{");
        if (shape == KF_ID_SHAPES)
            kf_buffer_add(out, template, length);
        else
            kf_buffer_printf(out, SHAPES[shape].base == 16 ? "%s%0*zx" : "%s%0*zu",
                             ids->prefixes[shape], SHAPES[shape].digits, number);
        template += length;
    }
}

static uint32_t *slot_of(const struct kf_ids *ids, uint64_t hash)
{
    size_t at = hash & (ids->slot_count - 1);
    while (ids->slots[at] && ids->hashes.items[ids->slots[at] - 1] != hash)
        at = (at + 1) & (ids->slot_count - 1);
    return &ids->slots[at];
}

bool kf_ids_learn(struct kf_ids *ids, struct kf_bytes id)
{
    if (ids->hashes.count >= ids->slot_count / 4 * 3) {
        free(ids->slots);
        ids->slot_count = KF_MAX(2 * ids->slot_count, FIRST_SLOTS);
        ids->slots = kf_alloc(ids->slot_count * sizeof *ids->slots);
        for (size_t i = 0; i < ids->hashes.count; i++)
            *slot_of(ids, ids->hashes.items[i]) = (uint32_t)i + 1;
    }
    uint32_t *slot = slot_of(ids, kf_hash(id));
    if (*slot)
        return false;
    KF_PUSH(&ids->hashes, kf_hash(id));
    *slot = (uint32_t)ids->hashes.count;
    if (!ids->has_length[id.size])
        KF_PUSH(&ids->lengths, id.size);
    ids->has_length[id.size] = true;
    return true;
}

void kf_ids_place(struct kf_ids *ids, size_t number, int32_t partition, int64_t offset)
{
    while (ids->places.count <= number)
        KF_PUSH(&ids->places, 0);
    ids->places.items[number] = ((uint64_t)partition << OFFSET_BITS | (uint64_t)offset) + 1;
    kf_link_send((struct kf_workload_message){KF_WORKLOAD_INPUT, .partition = partition, offset});
}

bool kf_ids_locate(const struct kf_ids *ids, size_t number, int32_t *partition, int64_t *offset)
{
    uint64_t place = number < ids->places.count ? ids->places.items[number] : 0;
    *partition = (int32_t)((place - 1) >> OFFSET_BITS);
    *offset = (int64_t)((place - 1) & ((UINT64_C(1) << OFFSET_BITS) - 1));
    return place;
}

/* In Protobuf and Avro a string has its length before it, and any byte after it. */
static bool is_token(struct kf_bytes text, size_t at, size_t length)
{
    uint8_t before = at ? text.data[at - 1] : ' ';
    bool follows_escape = at >= 2 && text.data[at - 2] == '\\';
    bool is_bounded = (!isalnum(before) || follows_escape) &&
                      (at + length == text.size || !isalnum(text.data[at + length]));
    bool is_binary =
        text.data[0] < ' ' || before < '\t' || before > '~' || (at >= 2 && text.data[at - 2] < ' ');
    return is_bounded || (at && is_binary && (before == length || before == 2 * length));
}

static void add_once(kf_record_numbers *found, size_t number)
{
    for (size_t i = found->count; i-- > 0;)
        if (found->items[i] == number)
            return;
    KF_PUSH(found, number);
}

/* An application may change the case of what it passes on. */
static void find_shape(const struct kf_ids *ids, size_t shape, struct kf_bytes text,
                       kf_record_numbers *found)
{
    const char *prefix = ids->prefixes[shape];
    size_t start = strlen(prefix);
    size_t digits = (size_t)SHAPES[shape].digits;
    for (size_t at = 0; at + start + digits <= text.size; at++) {
        if ((text.data[at] | 0x20) != (*prefix | 0x20) ||
            strncasecmp((const char *)text.data + at, prefix, start) != 0 ||
            !is_token(text, at, start + digits))
            continue;
        char copy[16] = "";
        char *end;
        size_t number =
            strtoull(memcpy(copy, text.data + at + start, digits), &end, SHAPES[shape].base);
        if (end == copy + digits && isxdigit((uint8_t)*copy))
            add_once(found, number);
    }
}

void kf_ids_find(const struct kf_ids *ids, struct kf_bytes text, kf_record_numbers *found)
{
    for (size_t shape = 0; *ids->prefixes[0] && shape < KF_ID_SHAPES; shape++)
        find_shape(ids, shape, text, found);
    for (size_t i = 0; i < ids->lengths.count; i++) {
        size_t length = ids->lengths.items[i];
        for (size_t at = 0; at + length <= text.size; at++) {
            uint32_t number =
                is_token(text, at, length)
                    ? *slot_of(ids, kf_hash((struct kf_bytes){text.data + at, length}))
                    : 0;
            if (number)
                add_once(found, number - 1);
        }
    }
}
