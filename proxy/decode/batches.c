#include "decode/batches.h"

#include <stdlib.h>

#include "wire/cursor.h"

/* Where the fields of a version 2 batch lie. Its length counts from LENGTH_END. */
enum {
    LENGTH_AT = 8,
    LENGTH_END = 12,
    MAGIC_AT = 16,
    ATTRIBUTES_AT = 21,
    LAST_DELTA_AT = 23,
    PRODUCER_AT = 43,
    HEADER_SIZE = 61
};
enum { TRANSACTIONAL = 1 << 4, CONTROL = 1 << 5 };

static int64_t field_at(struct kf_bytes batch, size_t at, size_t width)
{
    int64_t number = 0;
    return kf_read_number(&(struct kf_bytes){batch.data + at, width}, width, &number) ? number : 0;
}

/* An aborted transaction lasts from its first offset to its producer's next marker. */
static bool is_aborted(const struct kf_value *aborted, bool *has_ended, struct kf_bytes batch,
                       bool is_marker)
{
    bool is = false;
    for (size_t i = 0; i < kf_length(aborted); i++) {
        if (has_ended[i] ||
            kf_get_number(&aborted->items[i], "ProducerId") != field_at(batch, PRODUCER_AT, 8) ||
            kf_get_number(&aborted->items[i], "FirstOffset") > field_at(batch, 0, 8))
            continue;
        has_ended[i] = is_marker;
        is = true;
    }
    return is;
}

struct kf_batch_extent kf_batch_extent_of(const struct kf_value *partition)
{
    struct kf_batch_extent extent = {-1, -1};
    struct kf_bytes rest = kf_bytes_of(kf_get(partition, "Records"));
    const struct kf_value *aborted = kf_get(partition, "AbortedTransactions");
    bool *has_ended = kf_length(aborted) ? kf_alloc(kf_length(aborted)) : NULL;
    while (rest.size >= HEADER_SIZE && field_at(rest, MAGIC_AT, 1) == 2) {
        int64_t size = LENGTH_END + field_at(rest, LENGTH_AT, 4);
        int64_t base = field_at(rest, 0, 8);
        int64_t delta = field_at(rest, LAST_DELTA_AT, 4);
        if (size < HEADER_SIZE || size > (int64_t)rest.size || base < 0 || delta < 0)
            break;
        int64_t attributes = field_at(rest, ATTRIBUTES_AT, 2);
        extent.reached = kf_saturated_sum(base, delta + 1);
        bool is_hidden = has_ended && attributes & TRANSACTIONAL &&
                         is_aborted(aborted, has_ended, rest, attributes & CONTROL);
        if (!is_hidden && !(attributes & CONTROL))
            extent.records_end = extent.reached;
        rest = (struct kf_bytes){rest.data + size, rest.size - (size_t)size};
    }
    free(has_ended);
    return extent;
}
