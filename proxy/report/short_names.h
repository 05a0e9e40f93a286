/*
 * Long names, less the words that they share: billing-service-7d9f8c6b5-pod-2 may become ...pod-2.
 * No two names get the same short one.
 */
#ifndef KF_REPORT_SHORT_NAMES_H
#define KF_REPORT_SHORT_NAMES_H

#include "base/map.h"

struct kf_short_name {
    const char *whole;
    char *shown;   /* NULL if it stays whole */
    size_t family; /* the same for those that lost the same words */
    bool is_used;
};

/* Set the first two, add every name, and then shorten them. It borrows the names. */
struct kf_short_names {
    size_t wanted;            /* the length at which no more words are dropped */
    bool shortens_lone_names; /* that share their first word with no other */
    KF_VEC(struct kf_short_name *) all;
    struct kf_map by_name;
};

void kf_short_names_add(struct kf_short_names *names, const char *name);
void kf_short_names_shorten(struct kf_short_names *names);
/* The name itself if it has no short one, or if `names` is NULL. */
const char *kf_short_name(struct kf_short_names *names, const char *name);
void kf_short_names_free(struct kf_short_names *names);

#endif
