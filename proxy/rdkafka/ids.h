/* Records' ids: making them, remembering each one's offset, and finding them in output. */
#ifndef KF_RDKAFKA_IDS_H
#define KF_RDKAFKA_IDS_H

#include "base/buffer.h"
#include "base/memory.h"

#include <stdbool.h>

enum { KF_ID_SHAPES = 3, KF_LONGEST_ID = 255 };

/* Zeroed is for a source, whose ids are learnt. kf_ids_invent makes it one for a feed. */
struct kf_ids {
    char prefixes[KF_ID_SHAPES][32];
    KF_VEC(uint64_t)
    places; /* a partition and an offset, by each record's number; 0 until it is known */
    /* A source's ids, as hashes, in a table with open addressing. */
    KF_VEC(uint64_t) hashes;
    uint32_t *slots; /* each a record's number plus 1, or 0 */
    size_t slot_count;
    bool has_length[KF_LONGEST_ID + 1];
    KF_VEC(size_t) lengths;
};

typedef KF_VEC(size_t) kf_record_numbers;

void kf_ids_invent(struct kf_ids *ids);
/* Appends the template, with that record's id in each shape that it asks for. */
void kf_ids_fill(const struct kf_ids *ids, const char *template, size_t number,
                 struct kf_buffer *out);
/* Gives a source's next record its id. False if another has had it. */
bool kf_ids_learn(struct kf_ids *ids, struct kf_bytes id);
/* Also tells kafault of the input. */
void kf_ids_place(struct kf_ids *ids, size_t number, int32_t partition, int64_t offset);
/* False while it is not known where the record is. */
bool kf_ids_locate(const struct kf_ids *ids, size_t number, int32_t *partition, int64_t *offset);
/* Adds the numbers of the records whose ids the text holds as whole tokens, each once. */
void kf_ids_find(const struct kf_ids *ids, struct kf_bytes text, kf_record_numbers *found);

#endif
