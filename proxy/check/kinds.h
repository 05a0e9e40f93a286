/* Every check, and what a user has chosen of them. */
#ifndef KF_CHECK_KINDS_H
#define KF_CHECK_KINDS_H

#include "base/error.h"
#include "check/check.h"

/* Each is defined in the file of its name, and the first three in records.c. */
#define KF_CHECKS(X)        \
    X(no_loss)              \
    X(no_duplicates)        \
    X(commits_after_output) \
    X(single_owner)         \
    X(converges)            \
    X(all_assigned)         \
    X(rejoins)              \
    X(keeps_heartbeating)   \
    X(keeps_fetching)       \
    X(stops_fetching)       \
    X(no_skips)             \
    X(no_rewinds)           \
    X(commits_owned)        \
    X(commits_advance)      \
    X(keeps_membership)     \
    X(no_storm)             \
    X(makes_progress)       \
    X(gets_in)              \
    X(transactions_end)     \
    X(max_rebalances)       \
    X(max_pause)

#define KF_DECLARE_CHECK(name) extern const struct kf_check_kind kf_check_##name;
KF_CHECKS(KF_DECLARE_CHECK)
#define KF_NUMBER_CHECK(name) KF_CHECK_##name,
enum { KF_CHECKS(KF_NUMBER_CHECK) KF_CHECK_COUNT };

extern const struct kf_check_kind *const kf_check_kinds[KF_CHECK_COUNT];

enum { KF_DEFAULT_SETTLE_MS = 10000 };

enum kf_check_choice { KF_CHECK_UNCHOSEN, KF_CHECK_REQUIRED, KF_CHECK_OFF };

struct kf_given_number {
    bool is_given;
    int64_t value;
};

enum { KF_IGNORED_GROUPS, KF_IGNORED_TOPICS, KF_IGNORED_KINDS };

/* Zeroed is the defaults. */
struct kf_check_options {
    bool strict;
    struct kf_given_number settle_ms, limits[KF_CHECK_COUNT];
    enum kf_check_choice choices[KF_CHECK_COUNT];
    json_t *ignored[KF_IGNORED_KINDS]; /* patterns, or NULL */
};

/* Fails on an unknown name, and on one that has the opposite choice already. */
KF_MUST_USE bool kf_check_choose(struct kf_check_options *options, const char *name,
                                 enum kf_check_choice choice, struct kf_error *error);
/* Fills in from `base` what `options` leaves open. */
void kf_check_options_inherit(struct kf_check_options *options,
                              const struct kf_check_options *base);
/* As a recording has them. The first borrows from `json`, and is only for inheriting from. */
struct kf_check_options kf_check_options_from_json(const json_t *json);
json_t *kf_check_options_json(const struct kf_check_options *options);
void kf_check_options_free(struct kf_check_options *options);

static inline int64_t kf_check_settle_ms(const struct kf_check_options *options)
{
    return options->settle_ms.is_given ? options->settle_ms.value : KF_DEFAULT_SETTLE_MS;
}

#endif
